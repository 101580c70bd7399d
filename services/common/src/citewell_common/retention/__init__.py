"""Legal holds and retention policies, which forbid deletion, and erasure fences, which forbid late writes."""
