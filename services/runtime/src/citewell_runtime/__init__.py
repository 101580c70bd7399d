"""Runtime: agents, conversations and cited answers."""
