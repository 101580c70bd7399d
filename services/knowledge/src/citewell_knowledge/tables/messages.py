"""The messages between the pool and its child processes. A response has a tag from `parsers.messages`."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from citewell_contracts.knowledge.passages import Locator
from citewell_contracts.knowledge.tables import TableQueryResult

# The response to a request for a file that the child has not loaded.
NOT_LOADED = b"N"


class TableRequest(BaseModel):
    action: Literal["load", "list", "profile", "query", "trace"]
    # Identifies the text that the tables are derived from.
    cache_key: str
    artifact_path: Path = Path()
    file_name: str = ""
    hidden_ranges: list[tuple[int, int]] = []
    question: str = ""
    locators: list[Locator] = []
    sql: str = ""
    max_rows: int = 0
    timeout_seconds: float = 0


class TracedResult(TableQueryResult):
    """A query's result, with the rows that it was computed from."""

    used_rows: list[str]
    used_row_count: int
    total_row_count: int
    locator: Locator
    # The offset of the first used row in the file's text.
    offset: int
