"""The wiki spaces of Feishu or Lark that a custom app has been added to."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple

import orjson
from pydantic import Field

from citewell_contracts.knowledge.connectors import SourceCredentialsRejected, SourceError
from citewell_contracts.wire import Input
from citewell_knowledge.connectors.base import (
    AccessControlEntry,
    AccessPolicy,
    ConfigText,
    ConnectorEnvironment,
    ConnectorType,
    Cursor,
    Identity,
    ListEntry,
    SecretText,
    SkippedItem,
    SourceItem,
    sanitize_file_name,
    sanitize_name,
)
from citewell_knowledge.connectors.http import HttpClient, UrlConfig, WebUrl, iter_body, read_body
from citewell_knowledge.connectors.oauth import TokenAuthorizer

_EXPORT_FORMATS = {"doc": "docx", "docx": "docx", "sheet": "xlsx", "bitable": "xlsx"}
_THROTTLED_CODE = 99991400
_INVALID_TOKEN_CODES = (99991661, 99991663)
# The statuses with which the API sends an error code in a JSON body. It also sends some with 200.
_ERROR_STATUSES = (400, 403, 404)
_RUNNING_EXPORT_STATUSES = (1, 2)
_EXPORT_POLL_SECONDS = 0.5
_MAX_EXPORT_POLLS = 1200
_CACHE_SIZE = 4096
_TENANT = Identity("tenant", "GROUP", "Everyone in the organisation")


class FeishuConfig(UrlConfig):
    url: WebUrl = "https://open.feishu.cn"
    wiki_url: WebUrl = "https://www.feishu.cn/wiki"
    spaces: list[ConfigText] = Field(default_factory=list, max_length=100)


class FeishuCredentials(Input):
    app_id: ConfigText
    app_secret: SecretText


class _NodeAccess(NamedTuple):
    # Whether the node has stopped inheriting its parent's readers.
    is_locked: bool
    own_readers: list[Identity]
    # Those of `own_readers` who can also read the node's descendants.
    inherited_readers: list[Identity]


class FeishuConnector:
    """A cursor is a space and a path of nodes. An item's id is "<node token>/<object type>/<object token>"."""

    def __init__(
        self, config: FeishuConfig, credentials: FeishuCredentials, environment: ConnectorEnvironment
    ) -> None:
        self._config, self._environment = config, environment
        api_url = f"{config.url.rstrip('/')}/open-apis/"
        token_client = HttpClient(environment, f"{api_url}auth/v3/tenant_access_token/internal")
        self._authorizer = TokenAuthorizer(
            token_client, lambda: {"json": dict(credentials)}, "tenant_access_token", "expire"
        )
        self._client = HttpClient(environment, api_url, self._authorizer)
        # The cursor that is being listed. Empty after the listing.
        self._cursor: dict[str, Any] = {}
        self._get_node = lru_cache(_CACHE_SIZE)(self._read_node)
        self._get_space_readers = lru_cache(_CACHE_SIZE)(self._read_space_readers)
        self._get_node_access = lru_cache(_CACHE_SIZE)(self._read_node_access)
        self._get_identity = lru_cache(_CACHE_SIZE)(self._read_identity)

    def list_entries(self, cursor: dict[str, Any] | None, cached_listing: Any) -> Iterator[ListEntry]:
        if cursor is None:
            yield from self._list_spaces()
            return
        self._cursor = cursor
        parent = {"parent_node_token": cursor["nodes"][-1]} if cursor["nodes"] else {}
        for node in self._iter_items(f"wiki/v2/spaces/{cursor['space']}/nodes", "items", **parent):
            path = f"{cursor['path']}/{sanitize_name(node['title']) or node['node_token']}"
            # A shortcut's document has the permissions of its original node.
            if node["node_type"] != "origin" or node["obj_type"] not in ("file", *_EXPORT_FORMATS):
                yield SkippedItem(path)
            else:
                yield self._to_item(node, path)
            if node["has_child"]:
                yield Cursor(cursor | {"nodes": [*cursor["nodes"], node["node_token"]], "path": path}, path)

    def fetch_content(self, item: SourceItem) -> Iterator[bytes]:
        _, object_type, token = item.id.split("/")
        path = (
            f"files/{token}"
            if object_type == "file"
            else f"export_tasks/file/{self._export_document(object_type, token)}"
        )
        for retry_number in count():
            with self._client.open_response(
                "GET", f"drive/v1/{path}/download", accepted_statuses=_ERROR_STATUSES
            ) as response:
                if response.is_success:
                    yield from iter_body(response)
                    return
                body = orjson.loads(read_body(response))
            self._prepare_retry(body["code"], retry_number)

    def read_permissions(self, item: SourceItem) -> AccessPolicy:
        node_token = item.id.partition("/")[0]
        location = self._cursor or self._locate_node(node_token)
        readers = self._get_space_readers(location["space"])
        for access in map(self._get_node_access, location["nodes"]):
            readers = ([] if access.is_locked else readers) + access.inherited_readers
        access = self._get_node_access(node_token)
        readers = ([] if access.is_locked else readers) + access.own_readers
        return [[AccessControlEntry(identity) for identity in dict.fromkeys(readers)]]

    def clear_permission_cache(self) -> None:
        self._cursor = {}
        for cached_function in (self._get_node, self._get_space_readers, self._get_node_access):
            cached_function.cache_clear()

    def _request_data(self, path: str, method: str = "GET", **options: Any) -> Any:
        retry_number = 0
        while True:
            body = self._client.request_json(path, method, accepted_statuses=_ERROR_STATUSES, **options)
            if not body["code"]:
                return body["data"]
            self._prepare_retry(body["code"], retry_number)
            retry_number += 1

    def _prepare_retry(self, code: int, retry_number: int) -> None:
        """Wait or renew the token if that resolves the error `code`, and otherwise raise."""
        if code == _THROTTLED_CODE:
            self._client.wait_for_retry(retry_number, None)
        elif code not in _INVALID_TOKEN_CODES:
            raise SourceError(f"Feishu answered with the error code {code}.")
        elif retry_number:
            raise SourceCredentialsRejected("Feishu rejected the app's token. Check `credentials`.")
        else:
            self._authorizer.discard_token()

    def _iter_items(self, path: str, field: str, **parameters: str) -> Iterator[Any]:
        while True:
            page = self._request_data(path, params=parameters | {"page_size": "50"})
            yield from page.get(field) or ()
            # A page can be empty although more follow.
            if not page["has_more"]:
                return
            parameters["page_token"] = page["page_token"]

    def _list_spaces(self) -> Iterator[Cursor]:
        missing_ids = set(self._config.spaces)
        for space in self._iter_items("wiki/v2/spaces", "items"):
            if space["space_id"] in self._config.spaces or not self._config.spaces:
                missing_ids.discard(space["space_id"])
                path = sanitize_name(space["name"])
                yield Cursor({"space": space["space_id"], "nodes": [], "path": path}, path)
        if missing_ids:
            raise SourceError(
                f"Add the app to these `spaces`, or check their ids: {', '.join(sorted(missing_ids))}."
            )

    def _to_item(self, node: Any, path: str) -> SourceItem:
        extension = _EXPORT_FORMATS.get(node["obj_type"])
        name = (
            f"{path}.{extension}"
            if extension
            else f"{self._cursor['path']}/{sanitize_file_name(node['title'])}"
        )
        item_id = f"{node['node_token']}/{node['obj_type']}/{node['obj_token']}"
        url = f"{self._config.wiki_url.rstrip('/')}/{node['node_token']}"
        return SourceItem(
            item_id, name, node["obj_edit_time"], url, datetime.fromtimestamp(int(node["obj_edit_time"]), UTC)
        )

    def _export_document(self, object_type: str, token: str) -> str:
        """Export a document, and return the token of the resulting file."""
        task = {"file_extension": _EXPORT_FORMATS[object_type], "token": token, "type": object_type}
        ticket = self._request_data("drive/v1/export_tasks", "POST", json=task)["ticket"]
        for _ in range(_MAX_EXPORT_POLLS):
            result = self._request_data(f"drive/v1/export_tasks/{ticket}", params={"token": token})["result"]
            if result["job_status"] == 0:
                return str(result["file_token"])
            if result["job_status"] not in _RUNNING_EXPORT_STATUSES:
                break
            self._environment.pause_thread(_EXPORT_POLL_SECONDS)
        raise SourceError(
            f"The document's export did not succeed. Its `job_status` is {result['job_status']}."
        )

    def _read_node(self, node_token: str) -> Any:
        return self._request_data("wiki/v2/spaces/get_node", params={"token": node_token})["node"]

    def _locate_node(self, node_token: str) -> dict[str, Any]:
        """Return the `space` and the ancestor `nodes` of a node, as in the cursor that would list it."""
        node = self._get_node(node_token)
        if not (parent_token := node.get("parent_node_token")):
            return {"space": node["space_id"], "nodes": []}
        location = self._locate_node(parent_token)
        return location | {"nodes": [*location["nodes"], parent_token]}

    def _read_space_readers(self, space_id: str) -> list[Identity]:
        is_public = self._request_data(f"wiki/v2/spaces/{space_id}")["space"]["visibility"] == "public"
        members = self._iter_items(f"wiki/v2/spaces/{space_id}/members", "members")
        readers = [self._get_identity(member["member_type"], member["member_id"]) for member in members]
        return [*readers, _TENANT] if is_public else readers

    def _read_node_access(self, node_token: str) -> _NodeAccess:
        parameters = {"type": "wiki"}
        sharing = self._request_data(f"drive/v2/permissions/{node_token}/public", params=parameters)[
            "permission_public"
        ]
        members = (
            self._request_data(f"drive/v1/permissions/{node_token}/members", params=parameters).get("items")
            or ()
        )
        access = _NodeAccess(sharing["lock_switch"], [], [])
        for member in members:
            identity = self._get_identity(member["member_type"], member["member_id"])
            access.own_readers.append(identity)
            if member.get("perm_type") == "container":
                access.inherited_readers.append(identity)
        if sharing["link_share_entity"].startswith(("tenant_", "anyone_")):
            access.own_readers.append(_TENANT)
        return access

    def _read_identity(self, member_type: str, member_id: str) -> Identity:
        identity_id = f"{member_type}:{member_id}"
        if member_type != "openid":
            return Identity(identity_id)
        # An error means that the user is outside the app's contact scope, and so can only be linked by id.
        body = self._client.request_json(f"contact/v3/users/{member_id}", accepted_statuses=_ERROR_STATUSES)
        user = (body.get("data") or {}).get("user", {})
        return Identity(identity_id, "USER", user.get("name"), user.get("enterprise_email"))


CONNECTOR_TYPE = ConnectorType(FeishuConfig, FeishuCredentials, FeishuConnector)
