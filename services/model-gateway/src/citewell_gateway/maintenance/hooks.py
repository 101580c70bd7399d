"""The rules that `citewell restore` applies to provider accounts and model instances."""

from sqlalchemy import func

from citewell_common.maintenance.hooks import MaintenanceHooks
from citewell_common.maintenance.restore import RestoreNotice, RestoreRule, create_update_action, keep_rows
from citewell_gateway.maintenance.inspections import inspect_embedding_models
from citewell_gateway.models.accounts import ProviderAccount
from citewell_gateway.models.instances import ModelInstance

MAINTENANCE_HOOKS = MaintenanceHooks(
    inspections=[inspect_embedding_models],
    restore_rules={
        # Revoked rows are disabled instead of deleted, since a restored knowledge base may reference them.
        "provider accounts": RestoreRule(
            ProviderAccount,
            ProviderAccount.enabled.is_(True),
            create_update_action(ProviderAccount, enabled=False),
            fingerprint=ProviderAccount.base_url.expression,
            notice=RestoreNotice(
                "These provider accounts were disabled, deleted or given another address, and are disabled",
                func.concat(ProviderAccount.name, " (", ProviderAccount.id, ")"),
            ),
        ),
        "model instances": RestoreRule(
            ModelInstance, ModelInstance.enabled.is_(True), create_update_action(ModelInstance, enabled=False)
        ),
        "scopes of model instances": RestoreRule(
            ModelInstance, on_revoked=keep_rows, copied_columns=["workspace_id", "project_id"]
        ),
    },
)
