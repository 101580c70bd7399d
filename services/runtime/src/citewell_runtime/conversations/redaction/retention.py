"""The sweep that redacts marked turns and compactions after their hold is released."""

from citewell_common.retention.hooks import RetentionHooks
from citewell_runtime.conversations.redaction.repository import redact_marked_rows
from citewell_runtime.models.conversations import Compaction, Turn

hooks = RetentionHooks()
hooks.register_sweeper("copies of deleted memories", Turn, Compaction)(redact_marked_rows)
