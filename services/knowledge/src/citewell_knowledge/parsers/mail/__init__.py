"""Parsers for mail messages and mailboxes, with their attachments."""
