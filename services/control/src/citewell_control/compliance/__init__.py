"""Legal holds, retention policies, erasures, and the user mappings that determine a person's identities."""
