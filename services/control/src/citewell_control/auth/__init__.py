"""Authentication of callers, their credentials, and the authorization checks that other packages share."""
