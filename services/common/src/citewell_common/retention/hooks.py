"""The registry of a feature's erasure and retention hooks."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from sqlalchemy.ext.asyncio import AsyncSession
from sqlalchemy.orm import DeclarativeBase

from citewell_common.registry import create_registration_decorator, merge_entries
from citewell_common.retention.expiry import ExpiringData
from citewell_common.retention.policy import Erasure, RetentionScope
from citewell_contracts.custody import TargetKind
from citewell_contracts.retention import ErasureCounts, LocatedTarget

Eraser = Callable[[AsyncSession, Erasure], Awaitable[ErasureCounts]]
Sweeper = Callable[[AsyncSession], Awaitable[object]]
Locator = Callable[[AsyncSession, str, str], Awaitable[LocatedTarget | None]]


@dataclass
class RetentionHooks:
    """Each `retention.py` defines one, and the service's `app.py` lists them in execution order.

    A hook's `name` is stored and appears in erasure receipts. Its `models` are the tables that it cleans
    up; a test fails for a table that no hook names, unless the table is declared free of personal data.
    """

    erasers: dict[str, Eraser] = field(default_factory=dict)
    sweepers: dict[str, Sweeper] = field(default_factory=dict)
    locators: dict[TargetKind, Locator] = field(default_factory=dict)
    expiring_data: dict[str, ExpiringData] = field(default_factory=dict)
    covered_models: set[type[DeclarativeBase]] = field(default_factory=set)

    def register_eraser(self, name: str, *models: type[DeclarativeBase]) -> Callable[[Eraser], Eraser]:
        """Register an idempotent hook that deletes a person's rows, except those under a hold."""
        self.covered_models.update(models)
        return create_registration_decorator(self.erasers, name)

    def register_sweeper(self, name: str, *models: type[DeclarativeBase]) -> Callable[[Sweeper], Sweeper]:
        """Register a hook that deletes rows past their maximum retention, or deleted under a released hold."""
        self.covered_models.update(models)
        return create_registration_decorator(self.sweepers, name)

    def register_scope(self, name: str, scope: RetentionScope) -> None:
        """Register the eraser and the sweeper of a table whose rows only need a plain DELETE."""
        self.register_eraser(name, scope.model)(scope.erase_rows)
        self.register_sweeper(name)(self.register_expiry(ExpiringData(name, scope)).delete_expired_rows)

    def register_expiry(self, data: ExpiringData) -> ExpiringData:
        """Include `data` in the preview of a maximum retention period. Whatever deletes it must record that."""
        merge_entries(self.expiring_data, {data.name: data})
        return data

    def register_locator(self, kind: TargetKind) -> Callable[[Locator], Locator]:
        """Register a hook that finds a hold's target by tenant id and reference, unless it is being deleted."""
        return create_registration_decorator(self.locators, kind)

    def include_hooks(self, other: "RetentionHooks") -> None:
        merge_entries(self.erasers, other.erasers)
        merge_entries(self.sweepers, other.sweepers)
        merge_entries(self.locators, other.locators)
        merge_entries(self.expiring_data, other.expiring_data)
        self.covered_models |= other.covered_models
