"""Queries on local model configurations."""

from typing import Literal, NamedTuple

from sqlalchemy import delete, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.database import Database
from citewell_contracts.gateway.local import Manifest
from citewell_gateway.models.local_models import LocalModelConfig

Command = Literal["download", "cancel", "start", "stop"]


class CommandRow(NamedTuple):
    model_id: str
    command: Command
    command_id: str


async def list_configs(session: AsyncSession) -> list[LocalModelConfig]:
    return list(await session.scalars(select(LocalModelConfig)))


async def insert_manifest(session: AsyncSession, manifest: Manifest) -> bool:
    """Insert a configuration for `manifest`. Return False if its id already has one."""
    statement = insert(LocalModelConfig).values(
        id=manifest.id, manifest=manifest.model_dump(), start_at_boot=False
    )
    return bool(await session.scalar(statement.on_conflict_do_nothing().returning(LocalModelConfig.id)))


async def delete_config(session: AsyncSession, model_id: str) -> None:
    await session.execute(delete(LocalModelConfig).where(LocalModelConfig.id == model_id))


async def _upsert_config(session: AsyncSession, model_id: str, **values: object) -> None:
    statement = insert(LocalModelConfig).values(id=model_id, **values)
    await session.execute(statement.on_conflict_do_update(index_elements=["id"], set_=values))


async def save_start_at_boot(session: AsyncSession, model_id: str, start_at_boot: bool) -> None:
    await _upsert_config(session, model_id, start_at_boot=start_at_boot)


async def save_command(session: AsyncSession, model_id: str, command: Command, command_id: str) -> None:
    await _upsert_config(session, model_id, command=command, command_id=command_id)


async def list_commands(db: Database) -> list[CommandRow]:
    """Return the latest command of each model that has one."""
    rows = await db.fetch_rows("SELECT id, command, command_id FROM local_model WHERE command IS NOT NULL")
    return [CommandRow(*row) for row in rows]
