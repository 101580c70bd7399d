"""A folder or a shared drive in Google Drive, read by a service account."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from typing import Any
from urllib.parse import quote

import httpx
import jwt
import orjson
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from pydantic import ConfigDict, Field, field_validator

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
    SourceConfig,
    SourceItem,
    has_expired,
    sanitize_file_name,
    sanitize_name,
)
from citewell_knowledge.connectors.guard import AccessGuard
from citewell_knowledge.connectors.http import HttpClient, WebUrl, iter_body, read_body, resolve_url
from citewell_knowledge.connectors.oauth import TokenAuthorizer
from citewell_knowledge.models.connectors import EVERYONE
from citewell_knowledge.parsers.registry import FORMATS

_NATIVE_TYPE_PREFIX = "application/vnd.google-apps."
_EXPORT_FORMATS = {"document": "docx", "spreadsheet": "xlsx", "presentation": "pptx"}
_THROTTLING_REASONS = ("rateLimitExceeded", "userRateLimitExceeded")
_FILE_FIELDS = (
    "nextPageToken,incompleteSearch,files(id,name,mimeType,md5Checksum,modifiedTime,size,webViewLink)"
)
_PERMISSION_FIELDS = (
    "nextPageToken,"
    "permissions(type,emailAddress,domain,displayName,allowFileDiscovery,expirationTime,deleted,view)"
)
_ALL_DRIVES = {"supportsAllDrives": "true"}


class GoogleDriveConfig(SourceConfig):
    folder_id: str = Field(pattern=r"^[A-Za-z0-9_-]+$", max_length=200)
    delegated_user: ConfigText | None = None
    api_url: WebUrl = "https://www.googleapis.com"
    token_url: WebUrl = "https://oauth2.googleapis.com/token"

    def check_target(self, guard: AccessGuard) -> None:
        for url in (self.api_url, self.token_url):
            resolve_url(guard, httpx.URL(url))


class GoogleDriveCredentials(Input):
    """Accepts a service account's key file as it is, and keeps two of its fields."""

    model_config = ConfigDict(extra="ignore")

    client_email: ConfigText
    private_key: SecretText

    @field_validator("private_key")
    @classmethod
    def _validate_key(cls, text: str) -> str:
        try:
            load_pem_private_key(text.encode(), None)
        except (TypeError, ValueError):
            raise ValueError("it is not an unencrypted private key in PEM format") from None
        return text


class GoogleDriveConnector:
    """A cursor is a folder's id and path. An item's id is the file's id, followed by "/<format>" for an export."""

    def __init__(
        self,
        config: GoogleDriveConfig,
        credentials: GoogleDriveCredentials,
        environment: ConnectorEnvironment,
    ) -> None:
        self._config, self._credentials, self._environment = config, credentials, environment
        self._drive = self._create_client("drive/v3", "drive.readonly")
        # A separate token, because a request for a scope that was not delegated fails as a whole.
        self._directory = self._create_client("admin/directory/v1", "admin.directory.group.member.readonly")

    def list_entries(self, cursor: list[str] | None, cached_listing: Any) -> Iterator[ListEntry]:
        if cursor is None:
            # A search in a folder that is not shared with the account succeeds, and finds nothing.
            with _open_response(self._drive, f"files/{self._config.folder_id}", _ALL_DRIVES):
                pass
        folder_id, prefix = cursor or (self._config.folder_id, "")
        parameters = {
            "q": f"'{folder_id}' in parents and trashed = false",
            "fields": _FILE_FIELDS,
            "pageSize": "1000",
            "includeItemsFromAllDrives": "true",
        }
        for file in _iter_items(self._drive, "files", "files", parameters | _ALL_DRIVES):
            native_type = file["mimeType"].removeprefix(_NATIVE_TYPE_PREFIX)
            path, url = prefix + sanitize_name(file["name"]), file.get("webViewLink")
            modified_at = datetime.fromisoformat(file["modifiedTime"])
            if native_type == "folder":
                yield Cursor([file["id"], f"{path}/"], path)
            elif extension := _EXPORT_FORMATS.get(native_type):
                yield SourceItem(
                    f"{file['id']}/{extension}", f"{path}.{extension}", file["modifiedTime"], url, modified_at
                )
            elif "md5Checksum" in file:
                name = prefix + sanitize_file_name(file["name"])
                yield SourceItem(file["id"], name, file["md5Checksum"], url, modified_at, int(file["size"]))
            else:
                yield SkippedItem(path)

    def fetch_content(self, item: SourceItem) -> Iterator[bytes]:
        file_id, _, extension = item.id.partition("/")
        if extension:
            path, parameters = f"files/{file_id}/export", {"mimeType": FORMATS[extension].media_type}
        else:
            path, parameters = f"files/{file_id}", {"alt": "media"} | _ALL_DRIVES
        with _open_response(self._drive, path, parameters) as response:
            yield from iter_body(response)

    def read_permissions(self, item: SourceItem) -> AccessPolicy:
        """Return the file's readers, which Drive reports with the inherited ones."""
        path = f"files/{item.id.partition('/')[0]}/permissions"
        permissions = _iter_items(
            self._drive, path, "permissions", {"fields": _PERMISSION_FIELDS} | _ALL_DRIVES
        )
        return [[AccessControlEntry(identity) for identity in map(_to_identity, permissions) if identity]]

    def list_members(self, group: Identity) -> Iterable[Identity]:
        kind, _, address = group.id.partition(":")
        if kind != "group" or not self._config.delegated_user:
            return []
        path = f"groups/{quote(address, safe='@')}/members"
        try:
            members = list(
                _iter_items(self._directory, path, "members", {"includeDerivedMembership": "true"})
            )
        except SourceCredentialsRejected:
            raise SourceError(
                "The service account lacks the scope admin.directory.group.member.readonly."
            ) from None
        return [
            Identity(f"user:{member['email'].lower()}", "USER", email=member["email"])
            for member in members
            if member["type"] == "USER"
        ]

    def _create_client(self, api_path: str, scope: str) -> HttpClient:
        config, credentials = self._config, self._credentials

        def build_token_request() -> dict[str, Any]:
            issued_at = int(time.time())
            claims = {
                "iss": credentials.client_email,
                "aud": config.token_url,
                "iat": issued_at,
                "exp": issued_at + 3600,
            }
            claims["scope"] = f"https://www.googleapis.com/auth/{scope}"
            claims |= {"sub": config.delegated_user} if config.delegated_user else {}
            assertion = jwt.encode(claims, jwt.Key.load(credentials.private_key, "RS256"), "RS256")
            return {
                "data": {"grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer", "assertion": assertion}
            }

        authorizer = TokenAuthorizer(HttpClient(self._environment, config.token_url), build_token_request)
        return HttpClient(self._environment, f"{config.api_url.rstrip('/')}/{api_path}/", authorizer)


@contextmanager
def _open_response(client: HttpClient, path: str, parameters: dict[str, str]) -> Iterator[httpx.Response]:
    """Send a GET request. Google reports throttling with status 403, too."""
    for retry_number in count():
        with client.open_response("GET", path, params=parameters, accepted_statuses=(403,)) as response:
            if response.is_success:
                yield response
                return
            reason = str(orjson.loads(read_body(response))["error"]["errors"][0]["reason"])
        if reason not in _THROTTLING_REASONS:
            raise SourceError(f"Google refused the request with the reason {reason[:60]}.")
        client.wait_for_retry(retry_number, None)


def _iter_items(client: HttpClient, path: str, field: str, parameters: dict[str, str]) -> Iterator[Any]:
    while True:
        with _open_response(client, path, parameters) as response:
            page = orjson.loads(read_body(response))
        yield from page.get(field, ())
        if page.get("incompleteSearch"):
            raise SourceError("Google Drive reported that its search was incomplete.")
        if not page.get("nextPageToken"):
            return
        parameters = parameters | {"pageToken": page["nextPageToken"]}


def _to_identity(permission: Any) -> Identity | None:
    # A permission with a `view` covers only the metadata or a published copy.
    if permission.get("deleted") or permission.get("view") or has_expired(permission.get("expirationTime")):
        return None
    kind, name = permission["type"], permission.get("displayName")
    if kind in ("user", "group"):
        address = permission["emailAddress"].lower()
        return (
            Identity(f"user:{address}", "USER", name, address)
            if kind == "user"
            else Identity(f"group:{address}", "GROUP", name)
        )
    # Without `allowFileDiscovery`, the file is open only to those who have its link.
    if not permission.get("allowFileDiscovery"):
        return None
    return (
        Identity(EVERYONE) if kind == "anyone" else Identity(f"domain:{permission['domain']}", "GROUP", name)
    )


CONNECTOR_TYPE = ConnectorType(GoogleDriveConfig, GoogleDriveCredentials, GoogleDriveConnector)
