"""Stores segments and their vectors, and maintains the keyword and vector indexes over them."""
