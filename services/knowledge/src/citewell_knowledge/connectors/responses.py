"""Converts connectors, runs and source identities to API responses."""

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_contracts.knowledge import connectors as api
from citewell_contracts.knowledge.files import Failure
from citewell_knowledge.connectors.repository import find_run
from citewell_knowledge.grants.visibility import DIRECTORY_KEY_PREFIX, EMAIL_KEY_PREFIX
from citewell_knowledge.models.connectors import NOBODY, ConnectorRun, SourceIdentity, StoredConnector


def to_run_response(run: ConnectorRun) -> api.RunView:
    return api.RunView(
        id=run.id,
        state=api.RunState(run.state),
        phase=api.RunPhase(run.phase),
        counts=api.RunCounts(**run.counts),
        error=Failure(code=run.error_code, detail=run.error_detail or "") if run.error_code else None,
        throttled_until=run.throttled_until,
        created_at=run.created_at,
        finished_at=run.finished_at,
    )


async def build_connector_response(session: AsyncSession, connector: StoredConnector) -> api.ConnectorView:
    last_run = await find_run(session, connector, connector.last_run_id)
    return api.ConnectorView(
        id=connector.id,
        name=connector.name,
        type=connector.type,
        config=connector.config,
        has_credentials=connector.encrypted_credentials is not None,
        folder=connector.folder,
        interval_seconds=connector.interval_seconds,
        permissions=api.PermissionMode.SOURCE if connector.reads_permissions else api.PermissionMode.BASE,
        permissions_ttl_seconds=connector.permissions_ttl_seconds,
        next_run_at=connector.next_run_at,
        last_run=to_run_response(last_run) if last_run else None,
        created_at=connector.created_at,
    )


def to_identity_response(identity: SourceIdentity, *, denies_everyone: bool) -> api.IdentityView:
    fields = {
        "source_id": identity.source_id,
        "kind": identity.kind,
        "name": identity.name,
        "email": identity.email_holder and identity.email_holder.removeprefix(EMAIL_KEY_PREFIX),
        "directory_id": identity.directory_holder
        and identity.directory_holder.removeprefix(DIRECTORY_KEY_PREFIX),
        "denies_everyone": denies_everyone,
        "nobody": identity.holder == NOBODY,
    }
    if identity.holder and identity.holder != NOBODY:
        grantee_kind, domain, grantee_id = identity.holder.split(":", 2)
        fields |= {"domain": domain, grantee_kind: grantee_id}
    return api.IdentityView.model_validate(fields)
