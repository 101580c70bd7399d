"""Answer generation: citations, prompts, chat model calls, extractive answers and streaming."""
