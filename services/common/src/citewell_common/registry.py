"""Helpers for registries that are filled by decorators and reject duplicate keys."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

ValueT = TypeVar("ValueT")


def create_registration_decorator(registry: dict[Any, Any], key: object) -> Callable[[ValueT], ValueT]:
    """Return a decorator that stores its argument in `registry` under `key`."""

    def register_value(value: ValueT) -> ValueT:
        merge_entries(registry, {key: value})
        return value

    return register_value


def merge_entries(registry: dict[Any, ValueT], entries: Mapping[Any, ValueT]) -> None:
    if duplicate_keys := registry.keys() & entries.keys():
        raise ValueError(f"Already registered: {', '.join(map(str, duplicate_keys))}.")
    registry.update(entries)
