"""Each code that the services send has a message in the console. The type check requires its Chinese text."""

import ast
import re
from pathlib import Path

from tests.compatibility.public_surface import collect_error_codes

ROOT = Path(__file__).parents[2]
CODE_PATTERN = re.compile("[A-Z]+(_[A-Z]+)+")
CATALOG_PATTERN = re.compile(r"const \w*[eE]rrorMessages = defineMessages\(\{(.*?)\n\}\);", re.DOTALL)
# These calls take the code of a file's error or warning.
FAILURE_CALL_PATTERN = re.compile("add_warning|ArchiveError|Failure|FileWarning|Limit|ParseError|SkipReason")
# A browser never receives these codes.
UNREACHABLE_CODES = {
    # Between services.
    "CALL_REFUSED",
    "CALLER_NOT_ALLOWED",
    "CONTRACT_REVISION_UNKNOWN",
    "CORPUS_GONE",
    "SIGNATURE_EXPIRED",
    "SIGNATURE_INVALID",
    "SIGNATURE_MISSING",
    "SIGNATURE_PREDATES_STORE",
    "SIGNATURE_REPLAYED",
    "WRONG_AUDIENCE",
    # Raised by the SDK.
    "FILE_FAILED",
    "INVALID_WEBHOOK_SIGNATURE",
    "NOT_CONFIGURED",
    # For requests that the console does not send.
    "KNOWLEDGE_SETTINGS_REVISION_REQUIRED",
    "METHOD_NOT_ALLOWED",
}


def collect_translated_codes():
    sources = (path.read_text("utf-8") for path in (ROOT / "console/src").rglob("*essages.ts"))
    catalogs = "".join(catalog for source in sources for catalog in CATALOG_PATTERN.findall(source))
    return set(re.findall(r"^  ([A-Z_]+):", catalogs, re.MULTILINE))


def collect_file_failure_codes():
    paths = [*(ROOT / "services/knowledge/src").rglob("*.py"), *(ROOT / "contracts/src").rglob("*.py")]
    nodes = (node for path in paths for node in ast.walk(ast.parse(path.read_text("utf-8"))))
    calls = (node for node in nodes if isinstance(node, ast.Call))
    return {
        argument.value
        for call in calls
        if FAILURE_CALL_PATTERN.fullmatch(ast.unparse(call.func).rpartition(".")[2])
        for argument in (*call.args, *(keyword.value for keyword in call.keywords))
        if isinstance(argument, ast.Constant) and CODE_PATTERN.fullmatch(str(argument.value))
    }


def test_console_has_a_message_for_each_error_and_warning_code():
    failure_codes = collect_file_failure_codes()
    assert {"ARCHIVE_FILES_KEPT", "CHART_UNREADABLE", "FILE_DAMAGED", "TOO_MANY_PAGES"} <= failure_codes
    # All codes that end in NOT_FOUND share one message.
    codes = {code for code in (*failure_codes, *collect_error_codes()) if not code.endswith("NOT_FOUND")}
    assert codes - UNREACHABLE_CODES - collect_translated_codes() == set()
