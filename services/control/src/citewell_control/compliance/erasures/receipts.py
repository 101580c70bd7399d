"""Builds the receipt that reports what an erasure deleted, held and kept."""

from citewell_contracts.control.erasures import ErasureState, Receipt, ReceiptLine
from citewell_contracts.control.holds import Person
from citewell_contracts.operations import ServiceName
from citewell_control.models.compliance import ErasureOrder

_HELD_REASON = "A legal hold or a minimum retention time retains some rows. The erasure resumes when it ends."
_OUT_OF_SCOPE_DATA = [
    "Backups, replicas' archives and write-ahead logs, until they expire.",
    "Database pages that PostgreSQL has not yet vacuumed and overwritten.",
    "Source systems, and the model providers and applications that received the data.",
    "Files in knowledge bases, and other people's conversations, that mention the person.",
    "Exports that were downloaded.",
]


def build_receipt_lines(order: ErasureOrder) -> list[ReceiptLine]:
    lines = [
        ReceiptLine(owner=ServiceName(service_name), data=eraser_name, **counts)
        for service_name, counts_by_eraser in sorted(order.counts_by_service.items())
        for eraser_name, counts in sorted(counts_by_eraser.items())
    ]
    for line in lines:
        if line.held:
            line.reason = " ".join(filter(None, [line.reason, _HELD_REASON]))
    return lines


def build_receipt(order: ErasureOrder) -> Receipt:
    return Receipt(
        id=order.id,
        state=ErasureState(order.state),
        identities=[
            Person(domain=principal.domain, subject=principal.subject) for principal in order.principals
        ],
        lines=build_receipt_lines(order),
        waiting_for=[ServiceName(name) for name in order.waiting_for],
        out_of_reach=_OUT_OF_SCOPE_DATA,
        created_at=order.created_at,
        completed_at=order.completed_at,
    )
