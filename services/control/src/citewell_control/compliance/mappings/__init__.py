"""Mappings between platform users and the users of embedding applications."""
