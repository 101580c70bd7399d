"""The SDK's resource namespaces. Each maps its method names to operation ids of the public catalog."""


def _list_memory_methods(prefix: str) -> dict[str, str]:
    operation_ids = {
        "create": "CreateMemory",
        "list": "ListMemories",
        "get": "GetMemory",
        "update": "EditMemory",
        "delete": "DeleteMemory",
        "recall": "RecallMemories",
        "extract": "ExtractMemories",
        "approve": "ApproveMemory",
        "undo": "UndoMemoryChange",
        "list_history": "ListMemoryHistory",
        "delete_history": "DeleteMemoryHistory",
        "create_group": "CreateMemoryGroup",
        "list_groups": "ListMemoryGroups",
        "rename_group": "RenameMemoryGroup",
        "delete_group": "DeleteMemoryGroup",
        "export": "ExportMemories",
        "erase_all": "EraseAllMemories",
    }
    return {
        method: prefix + name if prefix else name[0].lower() + name[1:]
        for method, name in operation_ids.items()
    }


NAMESPACES = {
    "bases": {
        "create": "createBase",
        "list": "listBases",
        "get": "getBase",
        "delete": "deleteBase",
        "move": "moveBase",
        "set_status": "setBaseStatus",
        "get_settings": "getSettings",
        "update_settings": "saveSettings",
        "search": "search",
        "get_index_health": "getIndexHealth",
        "rebuild_index": "rebuildIndex",
    },
    "files": {
        "create_from_text": "pasteText",
        "list": "listFiles",
        "list_folders": "listFolders",
        "count": "countFiles",
        "get": "getFile",
        "update": "changeFile",
        "delete": "deleteFile",
        "restore": "restoreFile",
        "purge": "purgeFile",
        "reparse": "reparseFile",
        "apply_action": "actOnFiles",
        "download": "downloadFile",
        "get_text": "readText",
        "update_text": "editText",
        "list_revisions": "listRevisions",
        "roll_back": "rollBackFile",
        "list_segments": "listSegments",
    },
    "connectors": {
        "create": "createConnector",
        "list": "listConnectors",
        "get": "getConnector",
        "update": "changeConnector",
        "delete": "deleteConnector",
        "start_run": "startConnectorRun",
        "list_runs": "listConnectorRuns",
        "get_run": "getConnectorRun",
        "list_run_errors": "listConnectorRunErrors",
    },
    "grants": {
        "create": "createGrant",
        "list": "listGrants",
        "delete": "revokeGrant",
        "apply_batch": "changeGrants",
    },
    "agents": {
        "create": "createAgent",
        "list": "listAgents",
        "get": "getAgent",
        "update": "saveAgent",
        "delete": "deleteAgent",
        "list_versions": "listAgentVersions",
        "restore": "restoreAgent",
        "ask": "askAgent",
        "stream": "streamAgent",
    },
    "answers": {"create": "ragQuery", "stream": "ragStream", "get": "getAnswer", "rate": "rateAnswer"},
    "conversations": {
        "create": "createConversation",
        "list": "listConversations",
        "get": "getConversation",
        "update": "renameConversation",
        "delete": "deleteConversation",
        "list_turns": "listTurns",
        "compact": "compactConversation",
        "list_summaries": "listSummaries",
    },
    "memories": _list_memory_methods(""),
    "embed_memories": _list_memory_methods("embed"),
    "users": {"create": "createUser", "list": "listUsers", "get": "getUser", "update": "changeUser"},
    "groups": {
        "create": "createGroup",
        "list": "listGroups",
        "update": "changeGroup",
        "delete": "deleteGroup",
        "add_member": "addMember",
        "remove_member": "removeMember",
    },
    "webhooks": {
        "create": "createWebhook",
        "list": "listWebhooks",
        "get": "getWebhook",
        "update": "changeWebhook",
        "delete": "deleteWebhook",
        "rotate_secret": "rotateWebhookSecret",
        "send_test_event": "testWebhook",
        "list_deliveries": "listWebhookDeliveries",
        "retry_delivery": "retryWebhookDelivery",
    },
}

# The module and name of a base class with handwritten methods. Its async version has the prefix `Async`.
BASE_CLASSES = {"files": ("citewell.resources.file_transfers", "FileTransfers")}
DEFAULT_BASE_CLASS = ("citewell.resources.base", "Resource")
# POST operations that change nothing, and so may be retried.
REPEATABLE_OPERATION_IDS = {"search", "recallMemories", "embedRecallMemories"}
