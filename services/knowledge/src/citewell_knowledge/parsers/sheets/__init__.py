"""Parsers for spreadsheets and delimited text. Each cell is formatted as a spreadsheet program displays it."""
