"""The search options of `citewell search`, `ask` and `chat`."""

import json
import re
from typing import Any, TypedDict, get_args

import click

from citewell_cli.options import combine_options, parse_metadata_value
from citewell_contracts.knowledge.search import SearchMode

_OPERATOR_NAMES = {"=": "eq", "!=": "ne", ">": "gt", ">=": "gte", "<": "lt", "<=": "lte"}
_COMPARISON_PATTERN = re.compile(r"(.+?) *(!=|[<>]=?|=) *(.*)", re.DOTALL)


class RetrievalArguments(TypedDict):
    top_k: int | None
    mode: SearchMode | None
    min_relevance: float | None
    folder: str | None
    file_ids: tuple[str, ...]
    conditions: tuple[dict[str, Any], ...]


def _parse_condition(text: str) -> dict[str, Any]:
    """Parse one `--metadata` into operators by metadata key."""
    if text.lstrip().startswith("{"):
        return {
            key: value if isinstance(value, dict) else {"eq": value}
            for key, value in json.loads(text).items()
        }
    if match := _COMPARISON_PATTERN.fullmatch(text):
        return {match[1]: {_OPERATOR_NAMES[match[2]]: parse_metadata_value(match[3])}}
    raise click.BadParameter("expected a comparison such as year>=2025, or a JSON object")


retrieval_options = combine_options(
    click.option("-k", "--top-k", type=int, metavar="N", help="Retrieve at most N passages."),
    click.option("--mode", type=click.Choice(get_args(SearchMode)), help="The retrieval mode."),
    click.option("--min-relevance", type=float, metavar="0..1", help="Omit passages with a lower score."),
    click.option("--folder", metavar="FOLDER", help="Search only this folder and its subfolders."),
    click.option(
        "--file-id", "file_ids", multiple=True, metavar="ID", help="Search only this file. Repeatable."
    ),
    click.option(
        "--metadata",
        "conditions",
        multiple=True,
        type=_parse_condition,
        metavar="CONDITION",
        help="""Search only matching files: status=final, 'year>=2025' or '{"tags": {"in": ["hr"]}}'. Repeatable.""",
    ),
)


def build_retrieval_fields(arguments: RetrievalArguments) -> dict[str, Any]:
    """Return the fields that `SearchRequest` and `RagQuery` share."""
    metadata: dict[str, dict[str, Any]] = {}
    for condition in arguments["conditions"]:
        for key, operands in condition.items():
            if repeated_operators := metadata.setdefault(key, {}).keys() & operands.keys():
                raise click.UsageError(
                    f"--metadata repeats {min(repeated_operators)} for {key!r}. For alternatives, use JSON with `in`."
                )
            metadata[key] |= operands
    filter_fields = {"folder": arguments["folder"], "file_ids": arguments["file_ids"], "metadata": metadata}
    return {
        "top_k": arguments["top_k"],
        "mode": arguments["mode"],
        "min_relevance": arguments["min_relevance"],
        "filter": {name: value for name, value in filter_fields.items() if value} or None,
    }
