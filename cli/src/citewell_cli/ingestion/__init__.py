"""Uploads local files and directories into a knowledge base."""
