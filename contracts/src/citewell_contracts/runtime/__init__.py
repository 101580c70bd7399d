"""Operations that Runtime owns."""
