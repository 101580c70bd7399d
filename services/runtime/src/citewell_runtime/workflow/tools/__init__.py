"""The tools that the `tool_loop` node and external agents can call."""
