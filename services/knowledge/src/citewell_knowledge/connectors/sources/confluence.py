"""The pages and attachments of Confluence Cloud or Data Center, with space permissions and page restrictions."""

import html
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from typing import Any, Literal
from urllib.parse import quote

from pydantic import Field

from citewell_contracts.knowledge.connectors import SourceError
from citewell_knowledge.connectors.authentication import HttpCredentials
from citewell_knowledge.connectors.base import (
    AccessControlEntry,
    AccessPolicy,
    ConfigText,
    ConnectorEnvironment,
    ConnectorType,
    Cursor,
    Identity,
    ListEntry,
    SourceItem,
    sanitize_file_name,
    sanitize_name,
)
from citewell_knowledge.connectors.http import HttpClient, UrlConfig

_PAGE_SIZE = 100
_CACHE_SIZE = 4096
_MACRO_PARAMETER_PATTERN = re.compile(r"<ac:parameter\b[^<>]*>[^<]*</ac:parameter>")
_PAGE_REFERENCE_PATTERN = re.compile(r'<ri:page\b[^<>]*?ri:content-title="([^"<>]*)"[^<>]*>')


class ConfluenceConfig(UrlConfig):
    edition: Literal["CLOUD", "DATA_CENTER"] = "CLOUD"
    spaces: list[ConfigText] = Field(default_factory=list, max_length=100)


def convert_storage_format(markup: str) -> str:
    """Convert a page's storage format to HTML that keeps the text of code macros and page links."""
    head, *sections = markup.split("<![CDATA[")
    for section in sections:
        text, _, rest = section.partition("]]>")
        head += f"<pre>{html.escape(text)}</pre>{rest}"
    body = _PAGE_REFERENCE_PATTERN.sub(r"\1 ", _MACRO_PARAMETER_PATTERN.sub("", head))
    return f'<html><head><meta charset="utf-8"></head><body>{body}</body></html>'


class ConfluenceConnector:
    """A cursor is a space, or a page whose attachments are listed. An id is "<page>" or "<page>/<attachment>"."""

    def __init__(
        self, config: ConfluenceConfig, credentials: HttpCredentials, environment: ConnectorEnvironment
    ) -> None:
        self._config, self._is_cloud = config, config.edition == "CLOUD"
        self._base_url = config.url.rstrip("/")
        self._client = HttpClient(environment, f"{self._base_url}/", credentials.create_authorizer())
        # The id on Cloud, or the key on Data Center, of the space that is being listed. Empty after the listing.
        self._space = ""
        self._get_space_readers = lru_cache(_CACHE_SIZE)(self._read_space_readers)
        self._get_restriction = lru_cache(_CACHE_SIZE)(self._read_restriction)
        self._get_ancestor_ids = lru_cache(1)(self._read_ancestor_ids)
        self._get_cloud_user = lru_cache(_CACHE_SIZE)(self._read_cloud_user)

    def list_entries(self, cursor: list[str] | None, cached_listing: Any) -> Iterator[ListEntry]:
        if cursor is None:
            yield from self._list_spaces()
            return
        self._space, path, page_id = cursor
        yield from self._list_attachments(page_id, path) if page_id else self._list_pages(path)

    def fetch_content(self, item: SourceItem) -> Iterator[bytes]:
        page_id, _, attachment_id = item.id.partition("/")
        if attachment_id and self._is_cloud:
            yield from self._client.download_content(
                f"rest/api/content/{page_id}/child/attachment/{attachment_id}/download"
            )
        elif attachment_id:
            attachment = self._client.request_json(f"rest/api/content/{attachment_id}?expand=container")
            # The item's permissions are those of `page_id`.
            if attachment["container"]["id"] != page_id:
                raise SourceError("The attachment moved to another page during the run.")
            yield from self._client.download_content(self._base_url + attachment["_links"]["download"])
        else:
            # The rendered view would expand include macros, and so copy text from pages with other permissions.
            url = (
                f"api/v2/pages/{page_id}?body-format=storage"
                if self._is_cloud
                else f"rest/api/content/{page_id}?expand=body.storage"
            )
            yield convert_storage_format(self._client.request_json(url)["body"]["storage"]["value"]).encode()

    def read_permissions(self, item: SourceItem) -> AccessPolicy:
        """A reader must pass the space and every restriction, which the API reports without inheritance."""
        page_id = item.id.partition("/")[0]
        restrictions = map(self._get_restriction, (*self._get_ancestor_ids(page_id), page_id))
        space = self._space or self._read_page_space(page_id)
        reader_lists = (self._get_space_readers(space), *filter(None, restrictions))
        return [[AccessControlEntry(identity) for identity in readers] for readers in reader_lists]

    def clear_permission_cache(self) -> None:
        self._space = ""
        for cached_function in (self._get_space_readers, self._get_restriction, self._get_ancestor_ids):
            cached_function.cache_clear()

    def list_members(self, group: Identity) -> Iterable[Identity]:
        group_id = quote(group.id.removeprefix("group:"), safe="")
        return map(
            self._to_user,
            self._iter_results(
                f"rest/api/group/{group_id}/{'membersByGroupId' if self._is_cloud else 'member'}"
            ),
        )

    def _iter_results(self, path: str, **parameters: str) -> Iterator[Any]:
        page = self._client.request_json(path, params=parameters | {"limit": _PAGE_SIZE})
        yield from page["results"]
        while link := page.get("_links", {}).get("next"):
            # Only the query is used, because the link's path is relative to a base that differs between APIs.
            page = self._client.request_json(f"{path}?{link.partition('?')[2]}")
            yield from page["results"]

    def _list_spaces(self) -> Iterator[Cursor]:
        missing_keys = set(self._config.spaces)
        for space in self._iter_results("api/v2/spaces" if self._is_cloud else "rest/api/space"):
            if space["key"] in self._config.spaces or not self._config.spaces:
                missing_keys.discard(space["key"])
                path = sanitize_name(space["key"])
                yield Cursor([space["id" if self._is_cloud else "key"], path, ""], path)
        if missing_keys:
            raise SourceError(
                f"These `spaces` do not exist or are not readable: {', '.join(sorted(missing_keys))}."
            )

    def _list_pages(self, space_path: str) -> Iterator[ListEntry]:
        if self._is_cloud:
            pages = self._iter_results(f"api/v2/spaces/{self._space}/pages", status="current")
        else:
            pages = self._iter_results(
                "rest/api/content", spaceKey=self._space, type="page", expand="version"
            )
        for page in pages:
            path = f"{space_path}/{sanitize_name(page['title'])}"
            yield self._to_item(page["id"], f"{path}.html", page)
            yield Cursor([self._space, path, page["id"]], path)

    def _list_attachments(self, page_id: str, page_path: str) -> Iterator[SourceItem]:
        if self._is_cloud:
            attachments = self._iter_results(f"api/v2/pages/{page_id}/attachments", status="current")
        else:
            attachments = self._iter_results(f"rest/api/content/{page_id}/child/attachment", expand="version")
        for attachment in attachments:
            yield self._to_item(
                f"{page_id}/{attachment['id']}",
                f"{page_path}/{sanitize_file_name(attachment['title'])}",
                attachment,
            )

    def _to_item(self, item_id: str, name: str, content: Any) -> SourceItem:
        version = content["version"]
        modified_at = datetime.fromisoformat(version["createdAt" if self._is_cloud else "when"])
        size = content.get("extensions", content).get("fileSize")
        return SourceItem(
            item_id,
            name,
            str(version["number"]),
            self._base_url + content["_links"]["webui"],
            modified_at,
            size,
        )

    def _read_page_space(self, page_id: str) -> str:
        if self._is_cloud:
            return str(self._client.request_json(f"api/v2/pages/{page_id}")["spaceId"])
        return str(self._client.request_json(f"rest/api/content/{page_id}?expand=space")["space"]["key"])

    def _read_ancestor_ids(self, page_id: str) -> list[str]:
        if not self._is_cloud:
            return [
                page["id"]
                for page in self._client.request_json(f"rest/api/content/{page_id}?expand=ancestors")[
                    "ancestors"
                ]
            ]
        ancestors = self._client.request_json(f"api/v2/pages/{page_id}/ancestors?limit={_PAGE_SIZE}")[
            "results"
        ]
        if len(ancestors) >= _PAGE_SIZE:
            raise SourceError(f"The page has {_PAGE_SIZE} or more ancestors.")
        return [ancestor["id"] for ancestor in ancestors]

    def _read_restriction(self, content_id: str) -> list[Identity]:
        """Return who may read the content, or an empty list if it has no restriction of its own."""
        readers: list[Identity] = []
        start = 0
        while True:
            parameters = {
                "expand": "restrictions.user,restrictions.group",
                "start": start,
                "limit": _PAGE_SIZE,
            }
            page = self._client.request_json(
                f"rest/api/content/{content_id}/restriction/byOperation/read", params=parameters
            )
            users, groups = page["restrictions"]["user"], page["restrictions"]["group"]
            readers += map(self._to_user, users["results"])
            readers += (
                Identity(f"group:{group['id' if self._is_cloud else 'name']}", "GROUP", group["name"])
                for group in groups["results"]
            )
            # The server may lower the limit.
            if max(len(users["results"]), len(groups["results"])) < users["limit"]:
                return readers
            start += users["limit"]

    def _read_space_readers(self, space: str) -> list[Identity]:
        if self._is_cloud:
            permissions = self._iter_results(f"api/v2/spaces/{space}/permissions")
        else:
            permissions = self._client.request_json(f"rest/api/space/{quote(space, safe='')}/permissions")
        readers = []
        for permission in permissions:
            operation, subject = (
                permission["operation"],
                permission["principal" if self._is_cloud else "subject"],
            )
            if (operation["key" if self._is_cloud else "operationKey"], operation["targetType"]) != (
                "read",
                "space",
            ):
                continue
            if subject["type"] == "user":
                readers.append(
                    self._get_cloud_user(subject["id"]) if self._is_cloud else self._to_user(subject)
                )
            elif subject["type"] == "group":
                readers.append(
                    Identity(
                        f"group:{subject['id' if self._is_cloud else 'name']}", "GROUP", subject.get("name")
                    )
                )
        return readers

    def _read_cloud_user(self, account_id: str) -> Identity:
        user = self._client.request_json(
            "rest/api/user", params={"accountId": account_id}, accepted_statuses=(404,)
        )
        return self._to_user(user | {"accountId": account_id})

    def _to_user(self, user: Any) -> Identity:
        # Atlassian verifies an account's address, while a Data Center user can enter any.
        user_id, email = (user["accountId"], user.get("email")) if self._is_cloud else (user["userKey"], None)
        return Identity(f"user:{user_id}", "USER", user.get("displayName"), email)


CONNECTOR_TYPE = ConnectorType(ConfluenceConfig, HttpCredentials, ConfluenceConnector)
