"""The access report of a knowledge base, which Control serves because it resolves the user's groups and roles."""

from citewell_contracts.access import ADMIN
from citewell_contracts.knowledge.bases import KB_PATH
from citewell_contracts.knowledge.grants import AccessQuestion, AccessReport
from citewell_contracts.operations import Operation, ServiceName

EXPLAIN_ACCESS = Operation(
    ServiceName.CONTROL,
    "GET",
    f"{KB_PATH}/access",
    AccessQuestion,
    AccessReport,
    ADMIN,
    "List the files that a user may retrieve, and why",
)
