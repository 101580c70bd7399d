"""Legal holds and retention policies, which Control replicates to every service."""
