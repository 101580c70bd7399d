"""Answers questions that need a whole table, by writing a table query with rules or with a chat model."""
