"""Erasure and retention hooks for logged searches and answer ratings."""

from citewell_common.retention.hooks import RetentionHooks
from citewell_knowledge.analytics.repository import HIT_LOG_RETENTION, RATING_RETENTION

hooks = RetentionHooks()
hooks.register_scope("hit logs", HIT_LOG_RETENTION)
hooks.register_scope("answer ratings", RATING_RETENTION)
