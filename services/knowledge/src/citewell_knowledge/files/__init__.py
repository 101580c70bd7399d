"""Files and their revisions."""
