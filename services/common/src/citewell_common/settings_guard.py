"""Rejects requests that would save knowledge base settings without a revision, in Control and Knowledge."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.knowledge import bases as api
from citewell_contracts.wire import Nothing

router = Router()


async def reject_unversioned_save(context: RequestContext, request: object) -> Nothing:
    context_path, save_path = api.GET_SETTINGS.path, api.SAVE_SETTINGS.path
    raise api.KnowledgeSettingsRevisionRequired(
        f"Nothing was saved. GET {context_path}, then PUT {save_path} with its revision.",
        contextPath=context_path,
        savePath=save_path,
    )


router.handle_operation(api.PUT_BASE)(reject_unversioned_save)
router.handle_operation(api.PUT_CONFIG)(reject_unversioned_save)
