"""The erasure and retention hooks of usage totals."""

from citewell_common.retention.hooks import RetentionHooks
from citewell_common.retention.policy import RetentionScope
from citewell_gateway.models.usage import ModelUsage

hooks = RetentionHooks()

hooks.register_scope("model usage", RetentionScope(ModelUsage.created_at, principal_key=ModelUsage.caller))
