"""The interfaces that execute plans, and a decorator that defines one method for both of them."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, Generic, ParamSpec, overload

from citewell.planner import Plan, ResultT

Params = ParamSpec("Params")


class SyncPlanRunner(ABC):
    @abstractmethod
    def run_plan(self, plan: Plan[ResultT]) -> ResultT: ...


class AsyncPlanRunner(ABC):
    @abstractmethod
    async def run_plan(self, plan: Plan[ResultT]) -> ResultT: ...


class plan_method(Generic[Params, ResultT]):
    """Decorates a method that returns a plan. It blocks on a sync runner, and is awaited on an async one."""

    def __init__(self, create_plan: Callable[Concatenate[Any, Params], Plan[ResultT]]) -> None:
        self._create_plan = create_plan

    @overload
    def __get__(self, runner: SyncPlanRunner, owner: type) -> Callable[Params, ResultT]: ...
    @overload
    def __get__(
        self, runner: AsyncPlanRunner, owner: type
    ) -> Callable[Params, Coroutine[Any, Any, ResultT]]: ...
    def __get__(self, runner: Any, owner: type) -> Any:
        if runner is None:
            return self._create_plan
        create_plan = self._create_plan.__get__(runner)
        return functools.wraps(create_plan)(
            lambda *args, **kwargs: runner.run_plan(create_plan(*args, **kwargs))
        )
