"""Access to a conversation's summaries, which Knowledge stores."""
