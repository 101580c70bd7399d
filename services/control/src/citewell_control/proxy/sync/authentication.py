"""Authenticates sync requests by their signed token."""

import jwt

from citewell_common.http.context import RequestContext
from citewell_common.http.endpoint import InternalAuthenticator
from citewell_contracts.access import Caller, Role, RoleBinding
from citewell_contracts.business import SYNC_AUDIENCE, verify_body, verify_token
from citewell_contracts.problems import Unauthenticated
from citewell_control.models.credentials import SyncKey
from citewell_control.proxy.sync import repository


async def verify_sync_token(context: RequestContext) -> tuple[SyncKey, str]:
    """Return the key that signed the request's token, and its secret. Reads only the headers."""
    token = _get_bearer_token(context)
    async with context.db.begin_snapshot() as session:
        key = await repository.find_active_key(session, _get_unverified_key_id(token))
    if key is None:
        raise Unauthenticated("Sign this request with a sync key that has not been revoked.")
    secret = context.app.cipher.decrypt(key.encrypted_secret).decode()
    verify_token(secret, SYNC_AUDIENCE, token)
    return key, secret


async def authenticate_sync_request(context: RequestContext) -> SyncKey:
    """Verify the signed path and body, consume the nonce, and set the caller to an editor of the key's scope."""
    key, secret = await verify_sync_token(context)
    claims = verify_body(secret, SYNC_AUDIENCE, context.body, _get_bearer_token(context))
    if claims.get("path") != context.operation.path:
        raise Unauthenticated(f"The token's `path` claim is not {context.operation.path}.")
    # `iat` is in whole seconds, so this is the latest time at which the token can have been signed.
    signed_at_millis = int(claims["iat"]) * 1000 + 999
    await context.app.get_singleton(InternalAuthenticator).nonces.consume_nonce(
        f"{key.id}:{claims['jti']}", signed_at_millis
    )
    binding = RoleBinding(role=Role.EDITOR, workspace_id=key.workspace_id, project_id=key.project_id)
    context.authenticated_caller = Caller.create_system_caller(key.tenant_id).model_copy(
        update={"roles": [binding]}
    )
    return key


def _get_bearer_token(context: RequestContext) -> str:
    return context.http_request.headers.get("authorization", "").partition(" ")[2].strip()


def _get_unverified_key_id(token: str) -> str:
    try:
        issuer = jwt.decode(token, options={"verify_signature": False}).get("iss")
    except jwt.InvalidTokenError:
        return ""
    return issuer if isinstance(issuer, str) and issuer.isascii() and issuer.isalnum() else ""
