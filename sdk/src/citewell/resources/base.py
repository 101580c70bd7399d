"""The base classes of the namespaces, and the marker of an omitted argument."""

from collections.abc import AsyncIterator, Iterator
from enum import Enum
from typing import Any, Final, Protocol

from citewell.planner import Plan, RequestPlanner, ResultT
from citewell_contracts.operations import AnyOperation, Operation, RequestT, ResponseT


class NotGiven(Enum):
    """An omitted argument, for which the server's default applies. `None` is sent as null, which clears a field."""

    NOT_GIVEN = "NOT_GIVEN"

    def __repr__(self) -> str:
        return self.name


NOT_GIVEN: Final = NotGiven.NOT_GIVEN


def build_request(operation: Operation[RequestT, ResponseT], /, **fields: object) -> RequestT:
    """Validate the given `fields` as the request of `operation`."""
    return operation.request.model_validate(
        {name: value for name, value in fields.items() if value is not NOT_GIVEN}
    )


class OperationClient(Protocol):
    """The part of `Client` that the namespaces use."""

    planner: RequestPlanner

    def run_plan(self, plan: Plan[ResultT]) -> ResultT: ...
    def call(
        self, operation: Operation[RequestT, ResponseT], request: RequestT, *, repeatable: bool = False
    ) -> ResponseT: ...
    def each(self, operation: AnyOperation, request: Any) -> Iterator[Any]: ...
    def stream(self, operation: Operation[RequestT, ResponseT], request: RequestT) -> Iterator[ResponseT]: ...
    def download(self, operation: Operation[RequestT, ResponseT], request: RequestT) -> Iterator[bytes]: ...


class AsyncOperationClient(Protocol):
    """The part of `AsyncClient` that the namespaces use."""

    planner: RequestPlanner

    async def run_plan(self, plan: Plan[ResultT]) -> ResultT: ...
    async def call(
        self, operation: Operation[RequestT, ResponseT], request: RequestT, *, repeatable: bool = False
    ) -> ResponseT: ...
    def each(self, operation: AnyOperation, request: Any) -> AsyncIterator[Any]: ...
    def stream(
        self, operation: Operation[RequestT, ResponseT], request: RequestT
    ) -> AsyncIterator[ResponseT]: ...
    def download(
        self, operation: Operation[RequestT, ResponseT], request: RequestT
    ) -> AsyncIterator[bytes]: ...


class Resource:
    def __init__(self, client: OperationClient) -> None:
        self._client = client


class AsyncResource:
    def __init__(self, client: AsyncOperationClient) -> None:
        self._client = client
