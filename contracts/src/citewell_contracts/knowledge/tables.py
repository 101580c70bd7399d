"""The tables of a file, and SQL queries over them."""

from typing import Annotated, Any

from pydantic import Field, StringConstraints

from citewell_contracts.access import ANY_CALLER, VIEWER
from citewell_contracts.knowledge.files import FILE_PATH, InFile
from citewell_contracts.knowledge.passages import Hit, Locator
from citewell_contracts.knowledge.search import AgentScope
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.problems import InvalidRequest
from citewell_contracts.wire import Id, Input, Wire

# The first query of a large file waits until its tables are loaded.
TABLE_TIMEOUT_SECONDS = 180
MAX_SQL_LENGTH = 8000
Sql = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_SQL_LENGTH)]


class InvalidQuery(InvalidRequest):
    code = "INVALID_QUERY"


class QueryTimeLimit(InvalidRequest):
    code = "QUERY_TIME_LIMIT"


class QueryMemoryLimit(InvalidRequest):
    code = "QUERY_MEMORY_LIMIT"


def create_time_limit_error(timeout_seconds: float) -> QueryTimeLimit:
    return QueryTimeLimit(f"The query exceeded the time limit of {timeout_seconds:g} seconds. Simplify it.")


def create_memory_limit_error(megabytes: int) -> QueryMemoryLimit:
    return QueryMemoryLimit(f"The query exceeded the memory limit of {megabytes} MiB. Simplify it.")


def quote_identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Column(Wire):
    name: str
    type: str = Field(description="The DuckDB type.")


class TableColumn(Column):
    unit: str | None = Field(
        default=None, description="The unit in the cells. `12%` is 12 with the unit `%`."
    )
    note: str | None = Field(
        default=None, description="Why a column with numbers or dates has the type VARCHAR."
    )


class TableView(Wire):
    name: str
    columns: list[TableColumn]
    row_count: int
    caption: str | None = None
    locator: Locator
    name_with_totals: str | None = Field(
        default=None, description="If the table has totals rows, the name of a copy that includes them."
    )


class TableList(Wire):
    items: list[TableView]


class TableQuery(InFile):
    sql: Sql = Field(description="One SELECT statement in DuckDB's dialect.")


class TableQueryResult(Wire):
    columns: list[Column]
    rows: list[list[Any]]
    truncated: bool


class TableSource(Input):
    """A file in one of the knowledge bases that an answer may search. The fields are those of a retrieval."""

    bases: list[Id] = Field(max_length=100)
    through_agent: bool = False
    agent: AgentScope = Field(default_factory=AgentScope)
    file_id: Id


class ProfileTables(TableSource):
    question: str = ""
    locators: list[Locator] = Field(default_factory=list, description="The tables at these come first.")


class ColumnProfile(TableColumn):
    values: list[str] = Field(
        description="Distinct values in row order. If there are too many, those in `question` come first."
    )
    has_all_values: bool


class TableProfile(TableView):
    column_profiles: list[ColumnProfile]


class TableProfiles(Wire):
    base: str = Field(default="", description="The code of the base that holds the file.")
    items: list[TableProfile]


class SignedTableQuery(TableSource):
    sql: Sql


class SignedTableResult(TableQueryResult):
    hit: Hit = Field(description="Its text has the query, the result and the first rows that were used.")
    used_rows: list[str] = Field(description="The text of the rows in `hit`.")
    used_row_count: int
    evidence: str = Field(description="Signs `hit`, with `sql` as the query.")


LIST_TABLES = Operation(
    ServiceName.KNOWLEDGE,
    "GET",
    f"{FILE_PATH}/tables",
    InFile,
    TableList,
    VIEWER,
    "List the tables of a file, with their typed columns",
    timeout=TABLE_TIMEOUT_SECONDS,
)
QUERY_TABLES = Operation(
    ServiceName.KNOWLEDGE,
    "POST",
    f"{FILE_PATH}/table-queries",
    TableQuery,
    TableQueryResult,
    VIEWER,
    "Run one SELECT statement over the tables of a file",
    "file.open",
    timeout=TABLE_TIMEOUT_SECONDS,
)
PROFILE_TABLES = Operation(
    ServiceName.KNOWLEDGE,
    "POST",
    "/internal/table-profiles",
    ProfileTables,
    TableProfiles,
    ANY_CALLER,
    "List the tables of a file with values of each column, for writing a query",
    public=False,
    callers=(ServiceName.RUNTIME,),
    timeout=TABLE_TIMEOUT_SECONDS,
)
QUERY_TABLES_AS_EVIDENCE = Operation(
    ServiceName.KNOWLEDGE,
    "POST",
    "/internal/table-queries",
    SignedTableQuery,
    SignedTableResult,
    ANY_CALLER,
    "Query the tables of a file, and sign the result as evidence",
    public=False,
    callers=(ServiceName.RUNTIME,),
    timeout=TABLE_TIMEOUT_SECONDS,
)
