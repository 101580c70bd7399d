"""Prints resources as a table or as JSON."""

from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any

from pydantic_core import to_json

from citewell_cli.output import print_bytes, print_text
from citewell_contracts.wire import Wire

# Maps a column's title to the function that gets its value from an item.
Columns = dict[str, Callable[[Any], object]]


def build_columns(*attribute_paths: str) -> Columns:
    return {path.partition(".")[0].replace("_", " "): attrgetter(path) for path in attribute_paths}


def print_items(items: Iterable[Wire], columns: Columns, *, as_json: bool) -> None:
    if as_json:
        print_bytes(to_json({"items": list(items)}))
        return
    rows = [[title.upper() for title in columns]]
    for item in items:
        values = (get_value(item) for get_value in columns.values())
        rows.append(["-" if value is None else str(value).replace("\n", " ") for value in values])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for index, row in enumerate(rows):
        print_text("  ".join(map(str.ljust, row, widths)).rstrip(), bold=index == 0)


def print_item(item: Wire, *, as_json: bool) -> None:
    """Print the non-null fields of `item`, one per line."""
    if as_json:
        print_bytes(to_json(item))
        return
    fields = item.model_dump(mode="json", exclude_none=True)
    width = max(map(len, fields))
    for name, value in fields.items():
        print_text(f"{name:<{width}}  {value if isinstance(value, str) else to_json(value).decode()}")


def print_result(result: Wire | None, message: str, *, as_json: bool) -> None:
    """Print the result of a change as JSON, or else `message`."""
    if as_json:
        print_bytes(to_json(result or {}))
    else:
        print_text(message)
