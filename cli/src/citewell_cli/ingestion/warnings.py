"""Reports the content of imported files that was not read."""

from collections.abc import Collection
from typing import Any

from citewell_cli.output import format_count, print_stderr
from citewell_contracts.knowledge.files import FileView


def report_warnings(files: Collection[FileView]) -> list[dict[str, Any]]:
    """Print the warnings of `files` to standard error, and return them for JSON output."""
    warnings = []
    for file in files:
        for warning in file.warnings:
            location = warning.locator.format_location(file.name)
            print_stderr(f"WARNING {location}: {warning.detail} ({warning.code})")
            warnings.append({"name": file.name, **warning.model_dump(mode="json")})
    if outdated_count := sum(file.outdated for file in files):
        print_stderr(
            f"A newer parser is available for {format_count(outdated_count, 'file')}. Run `citewell reparse`."
        )
    return warnings
