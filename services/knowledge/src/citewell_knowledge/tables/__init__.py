"""Queries the tables of a file with SQL. They are derived from its live text, in a child process."""
