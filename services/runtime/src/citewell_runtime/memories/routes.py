"""HTTP handlers for memory extraction."""

from citewell_common.http.router import Router
from citewell_contracts.control import extractions as api
from citewell_runtime.memories.service import extract_from_messages

router = Router()
router.handle_operation(api.EXTRACT_MEMORIES)(extract_from_messages)
router.handle_operation(api.EMBED_EXTRACT_MEMORIES)(extract_from_messages)
