"""The workflow engine, with its nodes and the tools that a model can call."""
