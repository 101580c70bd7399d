"""Text analysis that retrieval and quoting share."""
