"""PostgreSQL access: sessions, column conventions, pagination and migrations."""
