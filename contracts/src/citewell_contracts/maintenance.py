"""The protocol between the operator's commands and `python -m citewell_<name> maintain`.

The request is `{"task": ..., **arguments}` on standard input, and the result is JSON on standard output.
"""

from enum import StrEnum

from citewell_contracts.wire import Wire

# Garbage collection pauses while this advisory lock is held in Knowledge's database.
GARBAGE_COLLECTION_LOCK = "citewell reclamation"


class MaintenanceTask(StrEnum):
    INSPECT = "inspect"
    INSPECT_REPLICA_KEYS = "inspect-replica-keys"
    REENCRYPT_SECRETS = "reencrypt-secrets"
    PREPARE_RESTORED_DATABASE = "prepare-restored-database"
    LIST_REVOCATION_QUERIES = "list-revocation-queries"
    APPLY_REVOCATIONS = "apply-revocations"
    SUSPEND_RETENTION_MAXIMUMS = "suspend-retention-maximums"
    QUARANTINE_RESTORED_DATABASE = "quarantine-restored-database"
    RECOVER_ADMIN_KEY = "recover-admin-key"
    EXPORT_OBJECTS = "export-objects"
    IMPORT_OBJECTS = "import-objects"


class Finding(Wire):
    problem: str
    remedy: str
