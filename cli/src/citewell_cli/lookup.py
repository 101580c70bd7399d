"""Finds the id of a resource from its name, so that commands accept both."""

from collections.abc import Iterable

from citewell import Client
from citewell_cli.errors import CommandError
from citewell_contracts.wire import ID_PATTERN


def _select_id(kind: str, reference: str, candidates: Iterable[tuple[str, str]]) -> str | None:
    """Return `reference` if it is an id, or else the id of the one (id, name) candidate with that name."""
    if ID_PATTERN.fullmatch(reference):
        return reference
    ids = [candidate_id for candidate_id, name in candidates if name == reference]
    if len(ids) > 1:
        raise CommandError(
            f"{len(ids)} {kind}s are named {reference!r}. Use one of their ids: {', '.join(ids)}."
        )
    return next(iter(ids), None)


def _require_id(kind: str, reference: str, candidates: Iterable[tuple[str, str]]) -> str:
    if resource_id := _select_id(kind, reference, candidates):
        return resource_id
    raise CommandError(f"No {kind} has the name or id {reference!r}.")


def find_model_id(client: Client, reference: str) -> str:
    """Return the id of the instance that has `reference` as its name or, failing that, as its provider's model."""
    if ID_PATTERN.fullmatch(reference):
        return reference
    instances = list(client.models.list(page_size=1000))
    for field in ("id", "name", "model"):
        names = ((instance.id, getattr(instance, field)) for instance in instances)
        if instance_id := _select_id("model instance", reference, names):
            return instance_id
    # The server's error says where to list the instances.
    return reference


def find_user_id(client: Client, reference: str) -> str:
    # Unlike the lists of users and groups, the directory does not need the IDENTITY_MANAGE right.
    users = client.directory.list(kind="USER", query=reference)
    return _require_id("user", reference, ((user.id, user.username or "") for user in users))


def find_group_id(client: Client, reference: str) -> str:
    groups = client.directory.list(kind="GROUP", query=reference)
    return _require_id("group", reference, ((group.id, group.name) for group in groups))


def find_file_id(client: Client, kb_code: str, reference: str, *, is_deleted: bool = False) -> str:
    files = client.files.list(kb_code, query=reference[-200:], deleted=is_deleted, page_size=1000)
    return _require_id(
        "deleted file" if is_deleted else "file", reference, ((file.id, file.name) for file in files)
    )
