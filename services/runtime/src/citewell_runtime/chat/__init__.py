"""Question answering through Citewell's own API, from knowledge bases or from an agent."""
