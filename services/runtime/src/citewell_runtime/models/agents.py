"""The tables of agents and their version history."""

from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from citewell_common.db.tables import CreatedAt, OwnedMixin, PrimaryId
from citewell_contracts.runtime.agents import AgentDefinition
from citewell_runtime.models.table import Table


class DefinitionMixin:
    stored_definition: Mapped[dict[str, Any]] = mapped_column("definition")
    # The ids that the codes in `definition.bases` had when the definition was saved.
    base_ids: Mapped[list[str]]
    created_at: Mapped[CreatedAt]

    @property
    def definition(self) -> AgentDefinition:
        return AgentDefinition.model_validate(self.stored_definition)


class Agent(OwnedMixin, DefinitionMixin, Table):
    """An agent with a copy of its latest version, so that a request reads only one row."""

    __tablename__ = "agent"
    __table_args__ = (UniqueConstraint("tenant_id", "code"),)

    id: Mapped[PrimaryId]
    code: Mapped[str]
    version: Mapped[int]
    # See `AgentScope.known_moves`.
    known_moves: Mapped[list[str] | None]

    @property
    def revision(self) -> str:
        return f"{self.id}.{self.version}"


class AgentVersion(DefinitionMixin, Table):
    __tablename__ = "agent_version"

    agent_id: Mapped[str] = mapped_column(ForeignKey("agent.id", ondelete="CASCADE"), primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
