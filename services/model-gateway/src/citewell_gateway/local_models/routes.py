"""HTTP handlers, the startup hook and the readiness check of local models."""

from citewell_common.context import AppContext
from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.gateway import local
from citewell_contracts.gateway.inference import LocalModelNotReady
from citewell_contracts.gateway.local import LocalModelView, NewManifest, SetStartAtBoot
from citewell_contracts.wire import ById, Nothing, Page
from citewell_gateway.local_models import service
from citewell_gateway.local_models.lifecycle import LocalModel
from citewell_gateway.local_models.registry import LocalModelRegistry, load_built_in_manifests
from citewell_gateway.local_models.startup import ModelStartup

router = Router()

router.register_startup_hook(service.start_boot_models)


def _to_response(app: AppContext, model: LocalModel) -> LocalModelView:
    manifest = model.manifest
    return LocalModelView(
        **manifest.model_dump(exclude={"files", "probe"}),
        built_in=manifest.id in load_built_in_manifests(),
        state=model.state,
        error=model.error,
        downloaded_bytes=model.directory.count_downloaded_bytes(),
        total_bytes=sum(file.size for file in manifest.files),
        start_at_boot=app.get_singleton(LocalModelRegistry).should_start_at_boot(manifest.id),
    )


@router.register_readiness_check("models")
async def check_startup_finished(app: AppContext) -> None:
    if not app.get_singleton(ModelStartup).is_finished:
        raise LocalModelNotReady("The local models are still downloading or starting.")


@router.handle_operation(local.LIST_LOCAL_MODELS)
async def list_models(context: RequestContext, request: Nothing) -> Page[LocalModelView]:
    models = await context.app.get_singleton(LocalModelRegistry).reload_models()
    return Page(items=[_to_response(context.app, model) for model in models])


@router.handle_operation(local.GET_LOCAL_MODEL)
async def get_model(context: RequestContext, request: ById) -> LocalModelView:
    return _to_response(context.app, await service.get_model(context.app, request.id))


@router.handle_operation(local.ADD_LOCAL_MODEL)
async def add_model(context: RequestContext, request: NewManifest) -> LocalModelView:
    return _to_response(context.app, await service.add_model(context.app, request))


@router.handle_operation(local.SET_START_AT_BOOT)
async def set_start_at_boot(context: RequestContext, request: SetStartAtBoot) -> LocalModelView:
    model = await service.set_start_at_boot(context.app, request.id, request.start_at_boot)
    return _to_response(context.app, model)


@router.handle_operation(local.REMOVE_LOCAL_MODEL)
async def remove_model(context: RequestContext, request: ById) -> Nothing:
    await service.remove_model(context.app, request.id)
    return Nothing()


@router.handle_operation(local.DOWNLOAD_LOCAL_MODEL)
async def download_model(context: RequestContext, request: ById) -> LocalModelView:
    return _to_response(context.app, await service.execute_command(context.app, request.id, "download"))


@router.handle_operation(local.CANCEL_LOCAL_DOWNLOAD)
async def cancel_download(context: RequestContext, request: ById) -> LocalModelView:
    return _to_response(context.app, await service.execute_command(context.app, request.id, "cancel"))


@router.handle_operation(local.START_LOCAL_MODEL)
async def start_model(context: RequestContext, request: ById) -> LocalModelView:
    return _to_response(context.app, await service.execute_command(context.app, request.id, "start"))


@router.handle_operation(local.STOP_LOCAL_MODEL)
async def stop_model(context: RequestContext, request: ById) -> LocalModelView:
    return _to_response(context.app, await service.execute_command(context.app, request.id, "stop"))
