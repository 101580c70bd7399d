"""The declarative base class and the mixin of the Model Gateway service's tables."""

from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from citewell_common.db.tables import create_registry
from citewell_contracts.problems import RevisionConflict


class Table(DeclarativeBase):
    registry = create_registry()


class RevisionMixin:
    """A revision counter for optimistic concurrency control."""

    revision: Mapped[int] = mapped_column(default=1)

    def increment_revision(self, expected_revision: str) -> None:
        """Increment the revision of this locked row, or raise if it differs from `expected_revision`."""
        if expected_revision != str(self.revision):
            raise RevisionConflict(
                f"revision: the current revision is {self.revision}. Read the resource again, then save."
            )
        self.revision += 1
