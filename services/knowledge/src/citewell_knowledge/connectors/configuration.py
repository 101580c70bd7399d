"""Validates, encrypts and decrypts the config and the credentials of a connector."""

import asyncio
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

import orjson
from pydantic import ValidationError

from citewell_common.context import AppContext, CallerContext
from citewell_common.http.decoding import to_invalid_request
from citewell_common.outbound import AddressRefused
from citewell_contracts.access import Right
from citewell_contracts.knowledge.connectors import SourceUnavailable
from citewell_contracts.problems import InvalidRequest
from citewell_contracts.wire import Input
from citewell_knowledge.connectors.base import ConnectorType, SourceConfig
from citewell_knowledge.connectors.guard import AccessGuard
from citewell_knowledge.models.connectors import StoredConnector

ModelT = TypeVar("ModelT", bound=Input)


def _validate_fields(parameter_name: str, model: type[ModelT], fields: dict[str, Any] | None) -> ModelT:
    try:
        return model.model_validate(fields or {})
    except ValidationError as error:
        field_names = ", ".join(field.alias or name for name, field in model.model_fields.items()) or "none"
        problem = to_invalid_request(error)
        raise InvalidRequest(
            f"`{parameter_name}` is invalid: {problem.detail} Its fields are: {field_names}.",
            **problem.members,
        ) from None


class ValidatedConfig(NamedTuple):
    fields: dict[str, Any]
    needs_private_addresses: bool


async def validate_config(
    context: CallerContext, connector_type: ConnectorType, fields: dict[str, Any]
) -> ValidatedConfig:
    """Check `fields` and the caller's access to the server or directory in them. Return them in stored form."""
    config = _validate_fields("config", connector_type.config_type, fields)
    stored_fields = config.model_dump(mode="json", exclude_defaults=True)
    return ValidatedConfig(stored_fields, await authorize_target(context, config))


async def authorize_target(context: CallerContext, config: SourceConfig) -> bool:
    """Check the caller's access to the target of `config`, and return whether it has a private address.

    The result is False for a public host even if the caller has the right, so that the host cannot redirect
    to a private one.
    """

    async def check_target(*, allows_private_addresses: bool) -> None:
        guard = AccessGuard.from_settings(context.app, allows_private_addresses=allows_private_addresses)
        # A failed DNS lookup may be temporary, and each run checks the addresses again.
        with suppress(SourceUnavailable):
            await asyncio.to_thread(config.check_target, guard)

    try:
        await check_target(allows_private_addresses=False)
    except AddressRefused:
        if Right.INSTALLATION_MANAGE not in context.caller.rights:
            raise
        await check_target(allows_private_addresses=True)
        return True
    return False


def encrypt_credentials(
    app: AppContext, connector_type: ConnectorType, fields: dict[str, Any] | None
) -> bytes | None:
    credentials = _validate_fields("credentials", connector_type.credentials_type, fields)
    return app.cipher.encrypt(credentials.model_dump_json().encode()) if fields else None


def decrypt_credentials(app: AppContext, connector_type: ConnectorType, connector: StoredConnector) -> Input:
    ciphertext = connector.encrypted_credentials
    return connector_type.credentials_type.model_validate(
        orjson.loads(app.cipher.decrypt(ciphertext)) if ciphertext else {}
    )


def has_same_target(old_config: dict[str, Any], new_config: dict[str, Any]) -> bool:
    """Return whether two stored configs differ only in their patterns."""
    names = (old_config.keys() | new_config.keys()) - {"include", "exclude"}
    return all(old_config.get(name) == new_config.get(name) for name in names)
