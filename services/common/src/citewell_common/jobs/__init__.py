"""Leased background jobs. Jobs are table rows; Celery messages only notify workers to poll."""
