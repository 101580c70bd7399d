"""Exposes agents as models of the OpenAI chat completions protocol. The client stores the conversation."""
