"""Lists the errors of each public route for the OpenAPI document."""

import re
from collections.abc import Iterator

from citewell_common.outbound import AddressRefused
from citewell_contracts.access import ANY_CALLER
from citewell_contracts.operations import AnyOperation
from citewell_contracts.problems import Problem

_MODEL_CALL = """
    MODEL_INSTANCE_NOT_FOUND MODEL_INSTANCE_DISABLED PROVIDER_ACCOUNT_DISABLED PROVIDER_REFUSED
    PROVIDER_REPLY_INVALID PROVIDER_UNAVAILABLE LOCAL_MODEL_NOT_READY TOKEN_BUDGET_EXCEEDED"""
_SEARCH = "KNOWLEDGE_BASE_NOT_FOUND KNOWLEDGE_BASE_DISABLED SEARCH_INCOMPLETE"
_ANSWER = f"{_SEARCH} {_MODEL_CALL} ACCESS_CHANGED MODEL_GAVE_NO_ANSWER"
_UPLOAD = "NAME_TAKEN STORAGE_QUOTA_EXCEEDED STORE_UNAVAILABLE DISK_FULL"

# The error for an unknown id, by the part of the path that ends with that id.
_NOT_FOUND_CODES = {
    r"/kb/{": "KNOWLEDGE_BASE_NOT_FOUND",
    r"/files/{": "FILE_NOT_FOUND",
    r"/segments/{": "SEGMENT_NOT_FOUND",
    r"/uploads/{": "UPLOAD_NOT_FOUND",
    r"/agents/{": "AGENT_NOT_FOUND",
    r"/answers/{": "ANSWER_NOT_FOUND",
    r"/conversations/{": "CONVERSATION_NOT_FOUND",
    r"/summaries/{": "SUMMARY_NOT_FOUND",
    r"/memories/{": "MEMORY_NOT_FOUND",
    r"/memories/groups/{": "MEMORY_GROUP_NOT_FOUND",
    r"/(instances|models/local|v1/models)/{": "MODEL_INSTANCE_NOT_FOUND",
    r"/accounts/{": "PROVIDER_ACCOUNT_NOT_FOUND",
    r"/catalog-sources/{": "CATALOG_SOURCE_NOT_FOUND",
    r"/business-indexes/{": "BUSINESS_INDEX_NOT_FOUND",
    r"/tools/{": "TOOL_NOT_FOUND",
    r"/webhooks/{": "WEBHOOK_NOT_FOUND",
}
# The errors that do not follow from a route's declaration, for groups of operation ids.
_SPECIFIC_CODES = {
    "search difyRetrieval callTool": _SEARCH,
    "ragQuery ragStream": _ANSWER,
    "askAgent streamAgent": f"{_ANSWER} AGENT_DISABLED CONVERSATION_NOT_FOUND RESOLVER_UNAVAILABLE",
    "openaiChat openaiEmbeddings cohereRerank cohereRerankV2": f"{_MODEL_CALL} WRONG_MODEL_TYPE",
    "extractMemories embedExtractMemories": f"{_MODEL_CALL} MODEL_GAVE_NO_ANSWER AGENT_NOT_FOUND",
    "compactConversation": f"{_MODEL_CALL} NOTHING_TO_COMPACT",
    "postCompactionEvent": "COMPACTION_ENDED",
    "createConversation callTool": "AGENT_NOT_FOUND AGENT_DISABLED",
    "createAgent saveAgent restoreAgent": "KNOWLEDGE_BASE_NOT_FOUND MODEL_INSTANCE_NOT_FOUND",
    "createBase saveSettings": "MODEL_INSTANCE_NOT_FOUND",
    "saveSettings": "SETTING_IS_FIXED",
    "putBase putConfig": "KNOWLEDGE_SETTINGS_REVISION_REQUIRED",
    "uploadFile uploadFiles pasteText": _UPLOAD,
    "beginUpload": "STORAGE_QUOTA_EXCEEDED",
    "sendPart": "PART_OUT_OF_ORDER DIGEST_MISMATCH STORAGE_QUOTA_EXCEEDED",
    "completeUpload": f"{_UPLOAD} UPLOAD_INCOMPLETE DIGEST_MISMATCH",
    "changeFile restoreFile": "NAME_TAKEN",
    "readText editText compareRevisions": "REVISION_NOT_FOUND NO_EXTRACTED_TEXT",
    "downloadFile renderPage": "REVISION_NOT_FOUND ORIGINAL_WITHHELD CONTENT_LOST",
    "rollBackFile rollBackSummary": "REVISION_NOT_FOUND",
    "readSource": "SOURCE_NOT_FOUND SOURCE_REPLACED",
    "queryTables": "INVALID_QUERY QUERY_MEMORY_LIMIT QUERY_TIME_LIMIT",
    "createGrant": "GRANT_NOT_ENFORCED FILE_NOT_FOUND",
    "purgeFile deleteBase deleteIndex renameConversation rateAnswer": "UNDER_HOLD",
    "deleteMemoryHistory embedDeleteMemoryHistory": "UNDER_HOLD",
    "createMemory embedCreateMemory": "REQUEST_ID_REUSED MEMORY_NOT_FOUND MEMORY_GROUP_NOT_FOUND SEMANTIC_KEY_TAKEN",
    "editMemory embedEditMemory": "MEMORY_GROUP_NOT_FOUND SEMANTIC_KEY_TAKEN",
    "undoMemoryChange embedUndoMemoryChange": "NOTHING_TO_UNDO",
    "editSummary listSummaryRevisions rollBackSummary": "SUMMARY_WITHHELD",
    "purgeSummary": "CONFLICT",
    "searchRecords": "RESOLVER_UNAVAILABLE SEARCH_INCOMPLETE",
    "createUser createGroup changeGroup createWorkspace createProject createResolver": "DUPLICATE_CODE",
    "changeUser deleteGroup removeMember removeRole": "LAST_HOLDER",
    "deleteWorkspace deleteProject": "NOT_EMPTY",
    "placeHold": "HOLD_TARGET_NOT_FOUND HOLD_TOO_LATE",
    "setRetention": "HOLD_TARGET_NOT_FOUND CONFIRMATION_REQUIRED",
    "createMapping": "IDENTITY_ALREADY_MAPPED CONFIRMATION_REQUIRED",
    "createAccount saveAccount createConnector changeConnector": AddressRefused.code,
    "createResolver changeResolver createWebhook changeWebhook": AddressRefused.code,
    "testWebhook retryWebhookDelivery": "WEBHOOK_DISABLED",
    "createInstance": "PROVIDER_ACCOUNT_NOT_FOUND MODEL_TEMPLATE_NOT_FOUND",
    "saveInstance": "REVISION_CONFLICT SETTING_IS_FIXED",
    "saveAccount": "REVISION_CONFLICT CREDENTIAL_REQUIRED",
    "deleteAccount": "PROVIDER_ACCOUNT_IN_USE",
    "startLocalModel": "LOCAL_MODEL_NOT_DOWNLOADED",
    "signIn signInByLink syncBatch syncManifest": "UNAUTHENTICATED RATE_LIMITED",
    "beginOidc finishOidc": "OIDC_NOT_CONFIGURED OIDC_FAILED",
    "finishOidc": "OIDC_ATTEMPT_UNKNOWN OIDC_DOMAIN_NOT_ALLOWED OIDC_GROUP_OVERAGE ACCOUNT_DISABLED",
}


def list_route_errors(operation_id: str, operation: AnyOperation) -> dict[int, list[str]]:
    """Return the error codes of `operation`, keyed by HTTP status in ascending order."""
    codes_by_status: dict[int, list[str]] = {}
    for code in sorted(set(_iter_codes(operation_id, operation))):
        codes_by_status.setdefault(Problem.get_class(code).status, []).append(code)
    return dict(sorted(codes_by_status.items()))


def _iter_codes(operation_id: str, operation: AnyOperation) -> Iterator[str]:
    fields = operation.request.model_fields.keys()
    if not operation.access.anonymous:
        yield from ("UNAUTHENTICATED", "RATE_LIMITED", "UNAVAILABLE")
        if operation.access != ANY_CALLER:
            yield "FORBIDDEN"
    if fields:
        yield "INVALID_REQUEST"
        if operation.method not in ("GET", "DELETE"):
            yield "TOO_LARGE"
    if "base_revision" in fields:
        yield "REVISION_CONFLICT"
    if "code" in fields and operation.method == "POST":
        yield "DUPLICATE_CODE"
    not_found_codes = [
        code for pattern, code in _NOT_FOUND_CODES.items() if re.search(pattern, operation.path)
    ]
    yield from not_found_codes
    if len(not_found_codes) < len(operation.path_fields) or fields & {"project_id", "user_id"}:
        yield "NOT_FOUND"
    for operation_ids, codes in _SPECIFIC_CODES.items():
        if operation_id in operation_ids.split():
            yield from codes.split()
