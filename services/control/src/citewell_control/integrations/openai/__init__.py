"""OpenAI- and Cohere-compatible routes, for which existing clients need only a new base URL and key."""
