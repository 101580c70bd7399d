"""Operations that Knowledge owns."""
