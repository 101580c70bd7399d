"""Model instances: named model configurations whose ids callers pass in inference requests."""
