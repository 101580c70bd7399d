"""Grant routes that need Control's users, groups and embedding applications."""
