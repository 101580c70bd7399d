"""Browser sessions, which the API calls sign-ins, started with a password or a one-time link."""
