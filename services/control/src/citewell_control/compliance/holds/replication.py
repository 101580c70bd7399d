"""Reconciles each service's replica of a hold with Control's order."""

from citewell_common.context import AppContext
from citewell_common.retention import service as retention_service
from citewell_contracts.access import Caller
from citewell_contracts.control.holds import HoldState
from citewell_contracts.custody import HoldTargetNotFound, TargetKind
from citewell_contracts.operations import ServiceName, bind_to_service
from citewell_contracts.retention import DROP_HOLD, REPLICATE_HOLD
from citewell_contracts.wire import ById
from citewell_control.compliance.broadcast import PEER_SERVICES, broadcast_request
from citewell_control.compliance.holds import repository
from citewell_control.compliance.holds.expiry import audit_expired_data
from citewell_control.compliance.jobs import enqueue_erasure
from citewell_control.models.compliance import HoldOrder

# The service that owns each kind of target. A person has data in all services.
TARGET_OWNERS = {TargetKind.CONVERSATION: ServiceName.RUNTIME, TargetKind.BASE: ServiceName.KNOWLEDGE}


async def reconcile_hold(app: AppContext, hold_id: str) -> bool:
    """Finish placing or releasing the hold `hold_id`, and return whether it is active in every service."""
    async with app.db.begin_snapshot() as session:
        order = await session.get(HoldOrder, hold_id)
    if order is None or order.state == HoldState.ACTIVE:
        return order is not None
    if order.state == HoldState.PLACING and await _replicate_order(app, order):
        async with app.db.begin_transaction() as session:
            await repository.activate_order(session, order)
        # The order may have changed during replication, so check it again.
        return await reconcile_hold(app, hold_id)
    await _drop_order(app, order)
    return False


async def _replicate_order(app: AppContext, order: HoldOrder) -> bool:
    """Replicate `order`, first to the service that owns its target. Return False if the target was deleted."""
    owning_service = TARGET_OWNERS.get(TargetKind(order.kind))
    if owning_service:
        try:
            await app.service_client.send_request(
                bind_to_service(owning_service, REPLICATE_HOLD),
                order.to_replica(confirm_target=True),
                Caller.create_system_caller(order.tenant_id),
            )
        except HoldTargetNotFound:
            return False
    other_services = set(PEER_SERVICES) - {owning_service}
    await broadcast_request(app, order.tenant_id, REPLICATE_HOLD, order.to_replica(), other_services)
    return True


async def _drop_order(app: AppContext, order: HoldOrder) -> None:
    """Delete `order` and its replicas, and resume the erasures that it may have blocked."""
    await broadcast_request(app, order.tenant_id, DROP_HOLD, ById(id=order.id))
    async with app.db.begin_transaction() as session:
        await retention_service.drop_hold(session, order.id)
    if order.max_seconds:
        # The policy's last records can be attributed to its tenant only while the order exists.
        await audit_expired_data(app)
    async with app.db.begin_transaction() as session:
        await repository.delete_order(session, order.id)
        for erasure_id in await repository.list_unfinished_erasure_ids(session, order.tenant_id):
            await enqueue_erasure(session, order.tenant_id, erasure_id)
