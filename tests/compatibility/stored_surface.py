"""Collects the names that stored data depends on."""

from citewell_cli.maintenance import archive
from citewell_common.maintainer import list_restore_rules
from citewell_knowledge.parsers.document import Document
from tests.support.services import SERVICE_DEFINITIONS


def list_key_paths(model):
    """List the dotted path of each JSON key in `model`, with its allowed values if they are enumerated."""
    root = model.model_json_schema(by_alias=True)

    def walk_schema(schema, path):
        if "$ref" in schema:
            schema = root["$defs"][schema["$ref"].rpartition("/")[2]]
        if values := schema.get("enum") or schema.get("const"):
            yield f"{path} = {values}"
        for key, child in schema.get("properties", {}).items():
            yield f"{path}.{key}"
            yield from walk_schema(child, f"{path}.{key}")
        for child in (*schema.get("anyOf", ()), *([schema["items"]] if "items" in schema else ())):
            yield from walk_schema(child, path)

    return sorted(walk_schema(root, "$"))


def collect_file_formats():
    return {
        "parse artifact": list_key_paths(Document),
        "backup manifest": list_key_paths(archive.Manifest),
        "revocations": list_key_paths(archive.Revocations),
    }


def collect_table_columns():
    return {
        f"{service} {name}": sorted(column.name for column in table.columns)
        for service, definition in SERVICE_DEFINITIONS.items()
        for metadata in definition.all_metadata
        for name, table in metadata.tables.items()
    }


def iter_job_kinds():
    for service, definition in SERVICE_DEFINITIONS.items():
        for kind in definition.build_job_router().handlers:
            yield f"{service} {kind.name}", kind


def collect_job_kinds():
    return {
        name: [kind.queue.name, kind.queue.concurrency, kind.max_attempts, kind.interval_seconds]
        for name, kind in iter_job_kinds()
    }


def collect_job_payloads():
    return {name: list_key_paths(kind.payload_type) for name, kind in iter_job_kinds()}


def collect_retention_hooks():
    """List hook names in execution order."""
    names = {}
    for service, definition in SERVICE_DEFINITIONS.items():
        hooks = definition.build_retention_hooks()
        names[f"{service} erasers"] = list(hooks.erasers)
        names[f"{service} sweepers"] = list(hooks.sweepers)
        names[f"{service} locators"] = list(hooks.locators)
    return names


def collect_encrypted_columns():
    return {
        service: sorted(str(column.expression) for column in definition.encrypted_columns)
        for service, definition in SERVICE_DEFINITIONS.items()
    }


def collect_restore_rules():
    """List each service's sections of the revocations file in execution order, with their keys."""
    return {
        service: [
            [name, *sorted(rule.exported_columns)]
            for name, rule in list_restore_rules(definition.load_maintenance_hooks()).items()
        ]
        for service, definition in SERVICE_DEFINITIONS.items()
    }
