"""Operations that Control owns."""
