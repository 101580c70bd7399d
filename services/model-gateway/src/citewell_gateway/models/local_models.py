"""The table of local model configurations."""

from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from citewell_gateway.models.table import Table


class LocalModelConfig(Table):
    """The operator's configuration of a local model. Whether the model is loaded is per-process state."""

    __tablename__ = "local_model"

    id: Mapped[str] = mapped_column(primary_key=True)
    # None for a built-in model.
    manifest: Mapped[dict[str, Any] | None]
    # None selects the model's default.
    start_at_boot: Mapped[bool | None]
    # The latest command, which the other replicas replay.
    command: Mapped[str | None]
    command_id: Mapped[str | None]
