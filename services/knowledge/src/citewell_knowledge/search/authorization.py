"""Decides which knowledge bases and files a caller may search."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from citewell_common.context import CallerContext
from citewell_contracts.access import VIEWER, Role
from citewell_contracts.knowledge.bases import AccessMode, BaseDisabled, BaseNotFound
from citewell_contracts.knowledge.search import AgentScope
from citewell_knowledge.knowledge_bases.repository import build_not_found_error
from citewell_knowledge.search.filters import FileCondition
from citewell_knowledge.search.repository import (
    KnowledgeBaseState,
    list_retrievable_file_ids,
    read_knowledge_bases,
)

_AGENT_BASE_NOT_FOUND_DETAIL = (
    "One of the agent's knowledge bases was deleted or moved. Ask its editor to save the agent again."
)


@dataclass(frozen=True)
class KnowledgeBaseSelection:
    """The knowledge bases that a request names.

    `identifiers` are codes, and require the viewer role. If `through_agent` is true they are ids, and Runtime
    has already checked that the caller may call `agent`.
    """

    context: CallerContext
    identifiers: Sequence[str]
    through_agent: bool = False
    agent: AgentScope | None = None

    async def list_visible(self) -> list[KnowledgeBaseState]:
        """Read the selected knowledge bases that the caller may access, and report their ownership."""
        caller = self.context.caller
        if not self.through_agent:
            VIEWER.check_caller(caller)
        scope = caller.get_access_scope(Role.VIEWER)
        visible_bases = []
        for knowledge_base in await read_knowledge_bases(
            self.context.db, caller.tenant_id, self.identifiers, by_id=self.through_agent
        ):
            if scope.contains_ownership(knowledge_base.ownership) or self._is_allowed_by_agent(
                knowledge_base
            ):
                self.context.report_ownership(knowledge_base.ownership)
                visible_bases.append(knowledge_base)
        return visible_bases

    async def require_all(self) -> list[KnowledgeBaseState]:
        """Read all selected knowledge bases, and raise if any is missing, forbidden or disabled.

        Skipping one would misreport the error as "no evidence".
        """
        bases_by_identifier = {
            knowledge_base.corpus.id if self.through_agent else knowledge_base.code: knowledge_base
            for knowledge_base in await self.list_visible()
        }
        for identifier in self.identifiers:
            if (knowledge_base := bases_by_identifier.get(identifier)) is None:
                raise (
                    BaseNotFound(_AGENT_BASE_NOT_FOUND_DETAIL)
                    if self.through_agent
                    else build_not_found_error(identifier)
                )
            if not knowledge_base.is_active:
                raise BaseDisabled(
                    f"Knowledge base {knowledge_base.code!r} is disabled. An editor can enable it."
                )
        return list(bases_by_identifier.values())

    def _is_allowed_by_agent(self, knowledge_base: KnowledgeBaseState) -> bool:
        return (
            self.through_agent
            and self.agent is not None
            and self.agent.allows_base(knowledge_base.ownership, knowledge_base.moved_at)
        )


async def resolve_allowed_file_ids(
    context: CallerContext, knowledge_base: KnowledgeBaseState, condition: FileCondition
) -> Collection[str] | None:
    """Intersect the caller's grants with `condition`. Return None if all files are allowed."""
    if knowledge_base.settings.access_mode is AccessMode.ALL_CALLERS and not condition.sql:
        return None
    return await list_retrievable_file_ids(context, knowledge_base, condition.file_ids, condition)
