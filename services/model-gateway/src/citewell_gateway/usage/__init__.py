"""Usage and cost accounting per model instance and caller."""
