"""Routes that validate or transform a request before they forward it to Knowledge."""
