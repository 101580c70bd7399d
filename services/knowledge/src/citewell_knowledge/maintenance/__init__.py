"""Work that spans features: purging knowledge bases, consistency checks, backup and restore."""
