"""Operations that the Model Gateway owns."""
