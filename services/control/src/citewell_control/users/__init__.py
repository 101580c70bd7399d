"""Users, groups and role assignments."""
