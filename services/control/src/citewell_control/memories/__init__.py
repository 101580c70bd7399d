"""Personal memories: their canonical rows, and the outbox that updates their search index in Knowledge."""
