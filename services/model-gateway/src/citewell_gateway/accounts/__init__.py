"""Provider accounts and their credentials."""
