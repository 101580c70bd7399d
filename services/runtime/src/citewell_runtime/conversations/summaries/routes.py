"""HTTP handlers for summaries."""

from functools import partial

from citewell_common.http.router import Router
from citewell_contracts.knowledge import summaries as knowledge_api
from citewell_contracts.runtime import summaries as api
from citewell_runtime.conversations.summaries import service

router = Router()

router.handle_operation(api.LIST_SUMMARIES)(service.list_summaries)
router.handle_operation(api.GET_SUMMARY)(service.get_summary)
router.handle_operation(api.DELETE_SUMMARY)(
    partial(service.forward_if_owned, knowledge_api.DELETE_STORED_SUMMARY)
)
router.handle_operation(api.PURGE_SUMMARY)(
    partial(service.forward_if_owned, knowledge_api.PURGE_STORED_SUMMARY)
)
router.handle_operation(api.RESTORE_SUMMARY)(service.restore_summary)
router.handle_operation(api.SEARCH_SUMMARIES)(service.search_readable_summaries)
router.handle_operation(api.EDIT_SUMMARY)(
    partial(service.forward_if_readable, knowledge_api.EDIT_STORED_SUMMARY)
)
router.handle_operation(api.LIST_SUMMARY_REVISIONS)(
    partial(service.forward_if_readable, knowledge_api.LIST_STORED_REVISIONS)
)
router.handle_operation(api.ROLL_BACK_SUMMARY)(
    partial(service.forward_if_readable, knowledge_api.ROLL_BACK_STORED_SUMMARY)
)
