"""Use cases that add, configure, download, start, stop and remove local models."""

from citewell_common.context import AppContext
from citewell_contracts.gateway.local import Manifest
from citewell_contracts.problems import DuplicateCode
from citewell_gateway.local_models import repository
from citewell_gateway.local_models.lifecycle import LocalModel
from citewell_gateway.local_models.registry import LocalModelRegistry, load_built_in_manifests
from citewell_gateway.local_models.replication import CommandReplicator
from citewell_gateway.local_models.repository import Command
from citewell_gateway.local_models.startup import ModelStartup


async def start_boot_models(app: AppContext) -> None:
    """Begin replaying other replicas' commands, and start the models that are configured to start at boot."""
    registry, replicator = app.get_singleton(LocalModelRegistry), app.get_singleton(CommandReplicator)
    await replicator.consume_new_commands()  # Commands issued before this process started are discarded.
    app.spawn_task(replicator.poll_commands())
    models = [model for model in await registry.reload_models() if registry.should_start_at_boot(model.id)]
    await app.get_singleton(ModelStartup).start_models(models)


async def get_model(app: AppContext, model_id: str) -> LocalModel:
    """Return the model with its current stored configuration."""
    return await app.get_singleton(LocalModelRegistry).get_model(model_id, reload=True)


async def add_model(app: AppContext, manifest: Manifest) -> LocalModel:
    async with app.db.begin_transaction() as session:
        is_inserted = await repository.insert_manifest(session, manifest)
        if not is_inserted or manifest.id in load_built_in_manifests():
            raise DuplicateCode(f"A local model already has the id {manifest.id}. Choose another.")
    return await get_model(app, manifest.id)


async def set_start_at_boot(app: AppContext, model_id: str, start_at_boot: bool) -> LocalModel:
    await get_model(app, model_id)  # Raises if the model does not exist.
    async with app.db.begin_transaction() as session:
        await repository.save_start_at_boot(session, model_id, start_at_boot)
    return await get_model(app, model_id)


async def remove_model(app: AppContext, model_id: str) -> None:
    """Stop the model and delete its files. A built-in model stays listed, but no longer starts at boot."""
    model = await get_model(app, model_id)
    await model.stop_model()
    await model.directory.delete_files()
    if model_id in load_built_in_manifests():
        async with app.db.begin_transaction() as session:
            await repository.save_start_at_boot(session, model_id, False)
        await app.get_singleton(CommandReplicator).publish_command(model_id, "stop")
    else:
        async with app.db.begin_transaction() as session:
            await repository.delete_config(session, model_id)
        await app.get_singleton(LocalModelRegistry).reload_models()


async def execute_command(app: AppContext, model_id: str, command: Command) -> LocalModel:
    """Execute `command` in this process, and publish it to the other replicas."""
    model = await get_model(app, model_id)
    match command:
        case "download":
            model.schedule_download()
        case "cancel":
            await model.cancel_download()
        case "start":
            model.schedule_start()
        case "stop":
            await model.stop_model()
    await app.get_singleton(CommandReplicator).publish_command(model_id, command)
    return model
