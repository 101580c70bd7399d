"""The content of a file: its original, revisions, extracted text and segments."""
