"""Manages webhooks, detects lapsed permissions and exhausted budgets, and delivers events."""
