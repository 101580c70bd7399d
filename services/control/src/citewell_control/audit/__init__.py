"""The append-only audit log. Events contain ids and enum values, never content or secrets."""
