"""Routes that upload one file or a batch of files."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.control.transfers import UPLOAD_FILE, UPLOAD_FILES
from citewell_contracts.knowledge.bases import InBase
from citewell_contracts.knowledge.files import FileView
from citewell_contracts.knowledge.uploads import MAX_BATCH_FILES, STORE_FILES, UploadOutcomes
from citewell_contracts.problems import Problem
from citewell_control.audit.middleware import get_audit_recorder
from citewell_control.forwarding import forward_operation
from citewell_control.proxy.uploads.forms import spool_form_as_bundle

router = Router()


@router.handle_operation(UPLOAD_FILE)
async def upload_file(context: RequestContext, request: InBase) -> FileView:
    (outcome,) = (await _forward_form(context, request, max_files=1)).items
    if outcome.error:
        raise Problem.from_document(outcome.error.model_dump())
    assert outcome.file is not None
    return outcome.file


@router.handle_operation(UPLOAD_FILES)
async def upload_files(context: RequestContext, request: InBase) -> UploadOutcomes:
    outcomes = await _forward_form(context, request, MAX_BATCH_FILES)
    get_audit_recorder(context).resource["fileIds"] = [item.file.id for item in outcomes.items if item.file]
    return outcomes


async def _forward_form(context: RequestContext, request: InBase, max_files: int) -> UploadOutcomes:
    async with spool_form_as_bundle(context.http_request, max_files) as bundle:
        response = await forward_operation(context, STORE_FILES, request, bundle)
    return UploadOutcomes.model_validate_json(bytes(response.body))
