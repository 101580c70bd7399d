"""Checks that each service's `app.py` lists everything that the service defines."""

import ast
import inspect
import re

import pytest

from citewell_common.http.router import Router
from citewell_common.jobs.kinds import JobKind
from citewell_common.jobs.router import JobRouter
from citewell_common.retention.hooks import RetentionHooks
from tests.compatibility.public_surface import SERVICE_PACKAGES, import_modules
from tests.support.services import SERVICE_DEFINITIONS

# Every other table must be named by an eraser or a sweeper.
TABLES_WITHOUT_RETENTION_HOOK = {
    "Configuration of an organisation or the installation": """
        tenant workspace project user_group embed_app sync_key base business_index collection
        provider_account catalog_source model_template model_instance local_model resolver""",
    "Identity management, which an erasure receipt reports as the kept 'platform account'": """
        user_account credential membership role_assignment""",
    "Append-only ids, which an erasure receipt reports as the kept 'audit events'": "audit_event",
    "The record of a hold or an erasure itself": """
        hold_order erasure_order hold released_hold erased_count erasure_fence memory_erasure""",
    "Ids of pending work, deleted when it is done": """
        job expiry_record reclamation_intent corpus_change missing_vectors milvus_copy""",
    "Limits and totals of a tenant, which name no person": """
        storage_quota token_budget token_spending exhausted_budget""",
    "A tenant's webhooks, and their events, which name no person": "webhook webhook_delivery",
    "A connector's copy of its source's listing, which each run replaces": """
        connector connector_run connector_run_error connector_cursor connector_item
        source_access_entry source_membership""",
    "An unfinished upload, which expires after a day": "upload",
    "The name of a refused file, which expires after 30 days": "refused_upload",
}
SECRET_COLUMN_NAME = re.compile(r"secret|password|encrypt|sealed|cipher|(^|_)(key|token)$")
# Columns whose names suggest a secret, but that hold a one-way hash or an identifier.
UNENCRYPTED_COLUMNS = {
    "answer_rating.principal_key",
    "business_reference.owner_key",
    "business_reference.resolver_key",
    "corpus.key",
    "hit_log.principal_key",
    "memory.semantic_key",
    "milvus_copy.copy_key",
    "resolver.key",
    "user_account.password_hash",
    "webhook.secret_id",
}
SQL_LIBRARIES = ("sqlalchemy", "psycopg")
SQL_METHODS = {"add", "delete", "execute", "fetch_rows", "flush", "get", "get_one", "scalar", "scalars"}

parametrize_services = pytest.mark.parametrize(
    "definition", SERVICE_DEFINITIONS.values(), ids=SERVICE_DEFINITIONS
)


def find_instances(definition, instance_type):
    """Map the id of each module-level instance of `instance_type` in the service to its import path."""
    return {
        id(value): f"{module.__name__}.{name}"
        for module in import_modules(definition.package)
        for name, value in vars(module).items()
        if isinstance(value, instance_type)
    }


def find_unlisted(definition, instance_type, listed):
    listed_ids = set(map(id, listed))
    return [path for key, path in find_instances(definition, instance_type).items() if key not in listed_ids]


@parametrize_services
def test_app_lists_every_router_and_retention_hook(definition):
    assert find_unlisted(definition, Router, definition.load_routers()) == []
    assert find_unlisted(definition, JobRouter, definition.load_job_routers()) == []
    assert find_unlisted(definition, RetentionHooks, definition.load_retention_hooks()) == []


@parametrize_services
def test_every_job_kind_has_handler(definition):
    assert find_unlisted(definition, JobKind, definition.build_job_router().handlers) == []


@parametrize_services
def test_every_table_has_retention_hook_or_exemption(definition):
    tables = {name for metadata in definition.all_metadata for name in metadata.tables}
    covered_tables = {model.__tablename__ for model in definition.build_retention_hooks().covered_models}
    exempt_tables = set(" ".join(TABLES_WITHOUT_RETENTION_HOOK.values()).split())
    assert tables - covered_tables - exempt_tables == set()


@parametrize_services
def test_key_rotation_covers_every_secret_column(definition):
    columns = (column for table in definition.metadata.tables.values() for column in table.columns)
    secret_columns = {str(column) for column in columns if SECRET_COLUMN_NAME.search(column.name)}
    rotated_columns = {str(column.expression) for column in definition.encrypted_columns}
    assert secret_columns - UNENCRYPTED_COLUMNS == rotated_columns


def is_sql_node(node):
    match node:
        case ast.ImportFrom(module=name) | ast.alias(name=name):
            return name.startswith(SQL_LIBRARIES)
        case ast.Attribute(value=ast.Name(id="session") | ast.Attribute(attr="db"), attr=method):
            return method in SQL_METHODS
    return False


def test_route_modules_contain_no_sql():
    modules = [module for module in import_modules(*SERVICE_PACKAGES) if module.__name__.endswith("routes")]
    assert modules
    sql_locations = [
        f"{module.__name__}:{node.lineno}"
        for module in modules
        for node in ast.walk(ast.parse(inspect.getsource(module)))
        if is_sql_node(node)
    ]
    assert sql_locations == []
