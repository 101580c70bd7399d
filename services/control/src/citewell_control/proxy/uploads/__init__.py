"""File uploads as multipart forms."""
