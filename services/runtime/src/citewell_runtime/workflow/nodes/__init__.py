"""The handlers of workflow nodes."""
