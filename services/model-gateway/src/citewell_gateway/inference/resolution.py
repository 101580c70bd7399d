"""Resolves an instance id to a model. Instances are not cached, so an update applies to the next request."""

from citewell_common.context import AppContext
from citewell_contracts.access import AccessScope, Caller, Right, Role
from citewell_contracts.gateway.accounts import ProviderAccountDisabled
from citewell_contracts.gateway.inference import (
    ModelInstanceDisabled,
    ModelInstanceNotFound,
    ModelType,
    WrongModelType,
)
from citewell_contracts.gateway.instances import InstanceSettings
from citewell_contracts.gateway.local import LOCAL_PREFIX
from citewell_gateway.accounts.credentials import decrypt_api_key
from citewell_gateway.inference import repository
from citewell_gateway.local_models.lifecycle import LocalModel
from citewell_gateway.local_models.registry import LocalModelRegistry
from citewell_gateway.providers.connection import Connection, RemoteModel


def get_readable_scope(caller: Caller) -> AccessScope:
    """Return the scope of the instances that `caller` may read."""
    if Right.MODEL_MANAGE in caller.rights:
        return AccessScope(caller.tenant_id, whole_tenant=True)
    return caller.get_access_scope(Role.VIEWER)


def build_not_found_error(instance_id: str) -> ModelInstanceNotFound:
    return ModelInstanceNotFound(f"There is no model instance {instance_id!r}. See /api/models/instances.")


def _check_model_type(instance_name: str, actual_type: str, expected_type: ModelType) -> None:
    if actual_type != expected_type:
        raise WrongModelType(
            f"The instance “{instance_name}” has type {actual_type}. This request requires type {expected_type}."
        )


async def resolve_model(
    app: AppContext, scope: AccessScope, instance_id: str, expected_type: ModelType
) -> RemoteModel | LocalModel:
    """Return the model of an enabled instance in `scope`. All tenants share the local models."""
    if instance_id.startswith(LOCAL_PREFIX):
        local_model = await app.get_singleton(LocalModelRegistry).get_model(instance_id)
        _check_model_type(instance_id, local_model.manifest.type, expected_type)
        return local_model
    row = await repository.find_instance_row(app.db, scope, instance_id)
    if row is None:
        raise build_not_found_error(instance_id)
    _check_model_type(row.name, row.type, expected_type)
    if not row.is_enabled:
        raise ModelInstanceDisabled(f"The instance “{row.name}” is disabled. Enable it, or choose another.")
    if not row.is_account_enabled:
        raise ProviderAccountDisabled(
            f"The provider account “{row.account_name}” is disabled. Enable it first."
        )
    api_key = decrypt_api_key(app, row.encrypted_key, row.account_name)
    connection = Connection(row.account_name, row.provider, row.base_url, row.api_version, api_key)
    settings = InstanceSettings.model_validate(row.settings)
    return RemoteModel(instance_id, row.model_name, settings, row.vector_size, connection, row.fingerprint)
