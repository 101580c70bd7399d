"""The inspections, restore rules and tasks that a service contributes to the operator's commands."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field

from sqlalchemy import text
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext
from citewell_common.maintenance.restore import RestoreRule
from citewell_contracts.maintenance import Finding, MaintenanceTask

Inspection = Callable[[AppContext, AsyncSession], Awaitable[list[Finding]]]
_MAX_EXAMPLES = 3


def build_findings(problem: str, remedy: str, examples: Sequence[object]) -> list[Finding]:
    """Return one finding with the count and the first few of `examples`, or none if there are no examples."""
    if not examples:
        return []
    preview = ", ".join(map(str, examples[:_MAX_EXAMPLES])) + (
        ", ..." if len(examples) > _MAX_EXAMPLES else ""
    )
    return [Finding(problem=f"{problem}: {len(examples):,} ({preview})", remedy=remedy)]


def create_sql_inspection(problem: str, remedy: str, query: str) -> Inspection:
    """Create an invariant check from `query`, which selects a label for each row that violates it."""

    async def run_inspection(_: AppContext, session: AsyncSession) -> list[Finding]:
        return build_findings(problem, remedy, (await session.scalars(text(query))).all())

    return run_inspection


@dataclass(frozen=True)
class MaintenanceHooks:
    inspections: Sequence[Inspection] = ()
    # In execution order. The keys name sections of the revocations file, so they must not change.
    restore_rules: Mapping[str, RestoreRule] = field(default_factory=dict)
    tasks: Mapping[MaintenanceTask, Callable[..., Awaitable[object]]] = field(default_factory=dict)
