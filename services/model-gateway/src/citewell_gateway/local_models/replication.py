"""Replicates local model commands: one replica receives and stores a command, and the others replay it."""

import asyncio
from contextlib import suppress

from citewell_common.context import AppContext
from citewell_common.db.database import OUTAGE_ERRORS
from citewell_contracts.wire import generate_id
from citewell_gateway.local_models import repository
from citewell_gateway.local_models.registry import LocalModelRegistry
from citewell_gateway.local_models.repository import Command

_POLL_INTERVAL_SECONDS = 3


class CommandReplicator:
    def __init__(self, app: AppContext) -> None:
        self._db = app.db
        self._registry = app.get_singleton(LocalModelRegistry)
        self._seen_command_ids: set[str] = set()

    async def publish_command(self, model_id: str, command: Command) -> None:
        """Store a command that this replica has already executed."""
        self._seen_command_ids.add(command_id := generate_id())
        async with self._db.begin_transaction() as session:
            await repository.save_command(session, model_id, command, command_id)

    async def consume_new_commands(self) -> dict[str, Command]:
        """Return the commands that this replica has not seen, keyed by model id, and mark them as seen."""
        rows = await repository.list_commands(self._db)
        commands = {row.model_id: row.command for row in rows if row.command_id not in self._seen_command_ids}
        self._seen_command_ids.update(row.command_id for row in rows)
        return commands

    async def poll_commands(self) -> None:
        while True:
            await asyncio.sleep(_POLL_INTERVAL_SECONDS)
            with suppress(*OUTAGE_ERRORS):
                await self._replay_commands()

    async def _replay_commands(self) -> None:
        commands = await self.consume_new_commands()
        for model in await self._registry.reload_models():
            match commands.get(model.id):
                case "download":
                    model.schedule_download()
                case "cancel":
                    await model.cancel_download()
                case "start":
                    # This replica may have its own cache, where the download is still in progress.
                    await model.cancel_download()
                    model.schedule_download_and_start()
                case "stop":
                    await model.stop_model()
