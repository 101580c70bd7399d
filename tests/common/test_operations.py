import pytest

from citewell_contracts import reports, retention, status
from citewell_contracts.catalog import PUBLIC_OPERATIONS
from citewell_contracts.operations import Operation, ServiceName
from tests.compatibility.public_surface import import_modules
from tests.support.services import SERVICE_DEFINITIONS


def find_operations(*modules):
    return {value for module in modules for value in vars(module).values() if isinstance(value, Operation)}


SHARED_OPERATIONS = find_operations(retention, status)
# Each is served by the services that have such data.
REPORT_OPERATIONS = find_operations(reports)
ALL_OPERATIONS = find_operations(*import_modules("citewell_contracts"))


def list_owned_operations(owner):
    return [
        operation
        for operation in ALL_OPERATIONS - SHARED_OPERATIONS - REPORT_OPERATIONS
        if operation.owner is owner
    ]


def test_catalog_lists_every_public_operation_once():
    assert sorted(map(str, PUBLIC_OPERATIONS.values())) == sorted(
        str(op) for op in ALL_OPERATIONS if op.public
    )


@pytest.mark.parametrize("owner", ServiceName)
def test_service_handles_every_operation_that_it_owns(owner):
    handlers = SERVICE_DEFINITIONS[owner].build_router().handlers
    assert [str(op) for op in (*list_owned_operations(owner), *SHARED_OPERATIONS) if op not in handlers] == []


def test_every_report_operation_has_handler():
    routers = [definition.build_router() for definition in SERVICE_DEFINITIONS.values()]
    assert set().union(*(router.handlers for router in routers)) >= REPORT_OPERATIONS


@pytest.mark.parametrize("owner", ServiceName)
def test_operations_of_one_service_have_distinct_routes(owner):
    operations = list_owned_operations(owner)
    routes = [(op.method, op.path.format_map(dict.fromkeys(op.path_fields))) for op in operations]
    assert [route for route in routes if routes.count(route) > 1] == []
