"""Every declared operation."""

import pkgutil
from functools import cache
from importlib import import_module

from citewell_contracts.operations import AnyOperation, Operation, ServiceName


@cache
def operations_of(owner: ServiceName) -> dict[AnyOperation, str]:
    """Map each of a service's operations to the name of its constant."""
    package = import_module(f"citewell_contracts.{owner}")
    modules = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
    return {
        value: name
        for module in modules
        for name, value in vars(import_module(module.name)).items()
        if isinstance(value, Operation) and value.owner is owner
    }


def public_operations() -> dict[AnyOperation, str]:
    return {op: name for owner in ServiceName for op, name in operations_of(owner).items() if op.public}
