"""Scripted servers for hosted sources. Each follows its vendor's schema, and returns two results a page."""

import hashlib
import io
import json
from dataclasses import dataclass, field
from functools import cache
from html import escape
from itertools import count
from re import fullmatch
from urllib.parse import parse_qsl, urlencode

import docx
import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.knowledge.connectors.sources.files import (
    BASIC_AUTHORIZATION,
    PASSWORD,
    PASSWORD_CREDENTIALS,
    Source,
)
from tests.knowledge.connectors.sources.servers import FaultProxy, Response, ScriptedServer

PAGE_SIZE = 2
# The first folder has the documents whose title has no directory.
FOLDERS = ("Main", "HR", "Archive", "folder0", "folder1")
MODIFIED_AT = "2025-03-04T12:00:00.000Z"
# Ann is the only user whom a document names directly, and Bob and two others are in the group.
GROUP_MEMBERS = ("carl", "dora", "bob")


@dataclass
class Document:
    id: str
    title: str
    text: str = ""
    version: int = 0
    # "ann" or "group".
    readers: list = field(default_factory=list)
    parent_id: str | None = None

    @property
    def folder(self):
        return self.title.rpartition("/")[0] or FOLDERS[0]

    @property
    def name(self):
        return self.title.rpartition("/")[2]


def slice_page(items, token):
    """Return the page of `items` at the offset `token`, and the next page's token or None."""
    start = int(token or 0)
    return items[start : start + PAGE_SIZE], str(start + PAGE_SIZE) if start + PAGE_SIZE < len(
        items
    ) else None


def build_docx(text):
    document = docx.Document()
    document.add_paragraph(text)
    document.save(file := io.BytesIO())
    return file.getvalue()


class VendorSource(Source):
    """A subclass has `authenticate(request)`, which returns an error or None, and `routes`: handlers by pattern."""

    def __init__(self, factory):
        self.documents = {}
        self.valid_tokens = set()
        self._ids = count(1000)
        self.server = ScriptedServer(factory.exit_stack, self._handle_request)
        self.proxy = FaultProxy(factory.exit_stack, self.server.port)

    def find_document(self, title):
        return next((document for document in self.documents.values() if document.title == title), None)

    def list_documents(self, folder):
        return [document for document in self.documents.values() if document.folder == folder]

    def write_document(self, title, text):
        document = self.find_document(title) or Document(str(next(self._ids)), title)
        document.text, document.version = text, document.version + 1
        self.documents[document.id] = document
        return document

    def rename_document(self, title, new_title):
        self.find_document(title).title = new_title

    def delete_document(self, title):
        del self.documents[self.find_document(title).id]

    def issue_token(self):
        self.valid_tokens.add(token := f"token-{next(self._ids)}")
        return token

    def authenticate(self, request):
        is_valid = request.headers.get("authorization", "").removeprefix("Bearer ") in self.valid_tokens
        return (
            None
            if is_valid or "token" in request.path or request.path.startswith("/blobs/")
            else Response({}, 401)
        )

    def _handle_request(self, request):
        if error := self.authenticate(request):
            return error
        for pattern, handler in self.routes.items():
            if match := fullmatch(pattern, request.path):
                return handler(request, *match.groups())
        return Response({}, 404)


class ConfluenceSource(VendorSource):
    """A folder is a space that everyone in the scripts may read, and a document's readers are its restriction."""

    type_name = "confluence"
    credentials = PASSWORD_CREDENTIALS

    def __init__(self, factory, edition="CLOUD"):
        super().__init__(factory)
        self.config = {"url": f"{self.proxy.url}/wiki", "edition": edition}
        # Attachments as `Document` objects, whose `parent_id` is their page.
        self.attachments = {}
        self.space_readers = ["ann", "group"]
        shared_routes = {r"/wiki/rest/api/content/(\d+)/restriction/byOperation/read": self._get_restriction}
        self.routes = shared_routes | (
            self._build_cloud_routes() if edition == "CLOUD" else self._build_server_routes()
        )

    def authenticate(self, request):
        return None if request.headers["authorization"] == BASIC_AUTHORIZATION else Response({}, 401)

    def _build_cloud_routes(self):
        def list_permissions(request, _):
            principals = [
                {"type": "group", "id": "g1"} if name == "group" else {"type": "user", "id": name}
                for name in self.space_readers
            ]
            permissions = [
                {"principal": principal, "operation": {"key": "read", "targetType": "space"}}
                for principal in principals
            ]
            other = {
                "principal": {"type": "user", "id": "eve"},
                "operation": {"key": "create", "targetType": "page"},
            }
            return self._paginate(request, [other, *permissions])

        return {
            "/wiki/api/v2/spaces": lambda request: self._paginate(
                request, [{"id": str(index), "key": key} for index, key in enumerate(FOLDERS)]
            ),
            r"/wiki/api/v2/spaces/(\d+)/pages": lambda request, index: self._list_content(
                request, self.list_documents(FOLDERS[int(index)])
            ),
            r"/wiki/api/v2/spaces/(\d+)/permissions": list_permissions,
            r"/wiki/api/v2/pages/(\d+)": self._get_content,
            r"/wiki/api/v2/pages/(\d+)/ancestors": lambda _, page_id: {
                "results": self._list_ancestors(page_id)
            },
            r"/wiki/api/v2/pages/(\d+)/attachments": self._list_attachments,
            r"/wiki/rest/api/content/\d+/child/attachment/(\w+)/download": lambda _, key: (
                self.attachments[key].text
            ),
            "/wiki/rest/api/user": lambda request: self._format_user(request.query["accountId"]),
            "/wiki/rest/api/group/g1/membersByGroupId": self._list_members,
        }

    def _build_server_routes(self):
        def list_permissions(*_):
            subjects = [
                {"type": "group", "name": "staff"} if name == "group" else {"type": "user", "userKey": name}
                for name in self.space_readers
            ]
            return [
                {"subject": subject, "operation": {"operationKey": "read", "targetType": "space"}}
                for subject in subjects
            ]

        return {
            "/wiki/rest/api/space": lambda request: self._paginate(
                request, [{"key": key} for key in FOLDERS]
            ),
            r"/wiki/rest/api/space/(\w+)/permissions": list_permissions,
            "/wiki/rest/api/content": lambda request: self._list_content(
                request, self.list_documents(request.query["spaceKey"])
            ),
            r"/wiki/rest/api/content/(\d+)": self._get_content,
            r"/wiki/rest/api/content/(att\d+)": lambda _, key: {
                "container": {"id": self.attachments[key].parent_id},
                "_links": {"download": f"/download/attachments/{key}"},
            },
            r"/wiki/rest/api/content/(\d+)/child/attachment": self._list_attachments,
            r"/wiki/download/attachments/(\w+)": lambda _, key: self.attachments[key].text,
            "/wiki/rest/api/group/staff/member": self._list_members,
        }

    def _paginate(self, request, items):
        results, token = slice_page(items, request.query.get("start"))
        return {
            "results": results,
            "_links": {"next": f"{request.path}?{urlencode(request.query | {'start': token})}"}
            if token
            else {},
        }

    def _format_user(self, name):
        return {
            "accountId": name,
            "userKey": name,
            "displayName": name.title(),
            "email": f"{name}@example.com",
        }

    def _list_members(self, request):
        return self._paginate(request, list(map(self._format_user, GROUP_MEMBERS)))

    def _list_content(self, request, documents):
        times = {"createdAt": MODIFIED_AT, "when": MODIFIED_AT}
        items = [
            {
                "id": item.id,
                "title": item.name,
                "version": {"number": item.version, **times},
                "_links": {"webui": f"/pages/{item.id}"},
            }
            for item in documents
        ]
        return self._paginate(request, items)

    def _list_attachments(self, request, page_id):
        return self._list_content(
            request, [item for item in self.attachments.values() if item.parent_id == page_id]
        )

    def _list_ancestors(self, page_id):
        parent_id = self.documents[page_id].parent_id
        return [*self._list_ancestors(parent_id), {"id": parent_id}] if parent_id else []

    def _get_content(self, _, page_id):
        storage = {"value": f"<p>{escape(self.documents[page_id].text)}</p>"}
        space_key = self.documents[page_id].folder
        return {
            "body": {"storage": storage},
            "ancestors": self._list_ancestors(page_id),
            "spaceId": str(FOLDERS.index(space_key)),
            "space": {"key": space_key},
        }

    def _get_restriction(self, request, page_id):
        readers, start = self.documents[page_id].readers, request.query["start"]
        users = [self._format_user(name) for name in readers if name != "group"]
        groups = [{"id": "g1", "name": "staff"}] * ("group" in readers)
        return {
            "restrictions": {
                kind: {"results": slice_page(items, start)[0], "limit": PAGE_SIZE}
                for kind, items in (("user", users), ("group", groups))
            }
        }


class SharepointSource(VendorSource):
    type_name = "sharepoint"
    secret_field = "clientSecret"

    def __init__(self, factory):
        super().__init__(factory)
        self.credentials = {"clientId": "reader", "clientSecret": PASSWORD}
        self.config = {
            "tenantId": "contoso",
            "siteUrl": "https://contoso.test/sites/Team",
            "graphUrl": self.proxy.url,
            "loginUrl": self.proxy.url,
        }
        self.extra_permissions = []

        members = [{"id": name, "mail": f"{name}@example.com"} for name in GROUP_MEMBERS]
        self.routes = {
            "/contoso/oauth2/v2.0/token": self._issue_token,
            "/v1.0/sites/contoso.test:/sites/Team": lambda _: {"id": "contoso.test,1,2"},
            "/v1.0/sites/contoso.test,1,2/drives": lambda request: self._paginate(
                request, [{"id": "b!1", "name": "Documents"}]
            ),
            "/v1.0/users/ann@example.com/drive": lambda _: {"id": "b!1", "name": "OneDrive"},
            r"/v1.0/drives/b!1/items/(\w+)/children": self._list_children,
            r"/v1.0/drives/b!1/items/(\d+)/content": lambda _, key: Response(
                status=302, headers={"location": f"http://localhost:{self.proxy.port}/blobs/{key}"}
            ),
            # The same server under another host name, which is another origin and must not receive the token.
            r"/blobs/(\d+)": self._download_content,
            r"/v1.0/drives/b!1/items/(\d+)/permissions": self._list_permissions,
            "/v1.0/groups/g1/transitiveMembers/microsoft.graph.user": lambda request: self._paginate(
                request, members
            ),
        }

    def _issue_token(self, request):
        if dict(parse_qsl(request.body.decode()))["client_secret"] != PASSWORD:
            return Response({"error": "invalid_client"}, 401)
        return {"access_token": self.issue_token(), "expires_in": 3599}

    def _download_content(self, request, key):
        return Response(status=400) if request.headers["authorization"] else self.documents[key].text

    def _paginate(self, request, items):
        values, token = slice_page(items, request.query.get("$skiptoken"))
        return {"value": values} | (
            {"@odata.nextLink": f"{self.proxy.url}{request.path}?$skiptoken={token}"} if token else {}
        )

    def _list_children(self, request, folder):
        if folder == "root":
            return self._paginate(request, [{"id": name, "name": name, "folder": {}} for name in FOLDERS])
        shared_fields = {"file": {}, "lastModifiedDateTime": MODIFIED_AT, "size": 1}
        items = [
            {
                "id": item.id,
                "name": f"{item.name}.txt",
                "cTag": f"c:{item.version}",
                "webUrl": f"https://contoso.test/{item.id}",
                **shared_fields,
            }
            for item in self.list_documents(folder)
        ]
        return self._paginate(request, items)

    def _list_permissions(self, request, key):
        grantees = [
            {"group": {"id": "g1"}}
            if name == "group"
            else {"user": {"id": name, "email": f"{name}@example.com"}}
            for name in self.documents[key].readers
        ]
        return self._paginate(
            request,
            [*self.extra_permissions, *({"roles": ["read"], "grantedToV2": grantee} for grantee in grantees)],
        )


@cache
def generate_key_pair(_name):
    key, encoding = rsa.generate_private_key(65537, 2048), serialization.Encoding.PEM
    private_pem = key.private_bytes(encoding, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return private_pem.decode(), key.public_key().public_bytes(
        encoding, serialization.PublicFormat.SubjectPublicKeyInfo
    ).decode()


class GoogleDriveSource(VendorSource):
    """The documents in the first folder are Google Docs, and the others are uploaded files."""

    type_name = "google-drive"
    secret_field = "private_key"

    def __init__(self, factory):
        super().__init__(factory)
        self.credentials = {
            "type": "service_account",
            "client_email": "reader@example.com",
            "private_key": generate_key_pair("valid")[0],
        }
        self.config = {
            "folderId": "top",
            "delegatedUser": "admin@example.com",
            "apiUrl": self.proxy.url,
            "tokenUrl": f"{self.proxy.url}/token",
        }
        self.extra_permissions = []
        members = [{"type": "USER", "email": f"{name}@example.com"} for name in GROUP_MEMBERS]
        self.routes = {
            "/token": self._issue_token,
            "/drive/v3/files": self._list_files,
            "/drive/v3/files/top": lambda _: {"id": "top"},
            r"/drive/v3/files/(\d+)": lambda _, key: self.documents[key].text,
            r"/drive/v3/files/(\d+)/export": lambda _, key: build_docx(self.documents[key].text),
            r"/drive/v3/files/(\d+)/permissions": self._list_permissions,
            "/admin/directory/v1/groups/staff@example.com/members": lambda request: self._paginate(
                request, "members", members
            ),
        }

    def build_wrong_secret(self):
        return generate_key_pair("revoked")[0]

    def _issue_token(self, request):
        assertion, key = (
            dict(parse_qsl(request.body.decode()))["assertion"],
            jwt.Key.load(generate_key_pair("valid")[1], "RS256"),
        )
        try:
            jwt.decode(assertion, key, ["RS256"], audience=self.config["tokenUrl"])
        except jwt.InvalidTokenError:
            return Response({"error": "invalid_grant"}, 400)
        return {"access_token": self.issue_token(), "expires_in": 3599}

    def _paginate(self, request, field_name, items):
        values, token = slice_page(items, request.query.get("pageToken"))
        return {field_name: values} | ({"nextPageToken": token} if token else {})

    def _list_files(self, request):
        folder = fullmatch(r"'(\w+)' in parents and trashed = false", request.query["q"])[1]
        files = [
            {
                "id": name,
                "name": name,
                "mimeType": "application/vnd.google-apps.folder",
                "modifiedTime": MODIFIED_AT,
            }
            for name in FOLDERS
        ]
        return self._paginate(
            request,
            "files",
            files if folder == "top" else list(map(self._format_file, self.list_documents(folder))),
        )

    def _format_file(self, item):
        file = {
            "id": item.id,
            "modifiedTime": f"2025-03-04T12:00:{item.version:02}.000Z",
            "webViewLink": f"https://drive.test/{item.id}",
        }
        if item.folder == FOLDERS[0]:
            return file | {"name": item.name, "mimeType": "application/vnd.google-apps.document"}
        checksum = hashlib.md5(item.text.encode()).hexdigest()
        return file | {
            "name": f"{item.name}.txt",
            "mimeType": "text/plain",
            "md5Checksum": checksum,
            "size": str(len(item.text)),
        }

    def _list_permissions(self, request, key):
        permissions = [
            {"type": "group", "emailAddress": "staff@example.com"}
            if name == "group"
            else {"type": "user", "emailAddress": f"{name}@example.com"}
            for name in self.documents[key].readers
        ]
        return self._paginate(request, "permissions", [*self.extra_permissions, *permissions])


class FeishuSource(VendorSource):
    """One space with a shortcut node per folder. The first folder has documents, and the others have files."""

    type_name = "feishu"
    secret_field = "appSecret"

    def __init__(self, factory):
        super().__init__(factory)
        self.credentials = {"appId": "reader", "appSecret": PASSWORD}
        self.config = {"url": self.proxy.url}
        self.space_readers, self.locked_nodes, self._polled_tickets = [], set(), set()
        data_routes = {
            "wiki/v2/spaces": lambda request: self._paginate(
                request, "items", [{"space_id": "7", "name": "Wiki"}]
            ),
            "wiki/v2/spaces/7": lambda _: {"space": {"visibility": "private"}},
            "wiki/v2/spaces/7/nodes": self._list_nodes,
            "wiki/v2/spaces/get_node": self._get_node,
            "wiki/v2/spaces/7/members": lambda request: self._paginate(
                request, "members", self._format_members(self.space_readers)
            ),
            r"drive/v2/permissions/(\w+)/public": lambda _, key: {
                "permission_public": {"lock_switch": key in self.locked_nodes, "link_share_entity": "closed"}
            },
            r"drive/v1/permissions/(\w+)/members": lambda _, key: {
                "items": self._format_members(self.documents[key].readers if key.isdigit() else [])
            },
            r"contact/v3/users/(\w+)": lambda _, name: {
                "user": {"name": name.title(), "enterprise_email": f"{name}@example.com"}
            },
            "drive/v1/export_tasks": lambda request: {
                "ticket": f"{json.loads(request.body)['token']}x{next(self._ids)}"
            },
            r"drive/v1/export_tasks/(\w+)": self._poll_export,
        }
        self.routes = {
            "/open-apis/auth/v3/tenant_access_token/internal": self._issue_token,
            r"/open-apis/drive/v1/files/(\d+)/download": lambda _, key: self.documents[key].text,
            r"/open-apis/drive/v1/export_tasks/file/(\d+)/download": lambda _, key: build_docx(
                self.documents[key].text
            ),
            **{
                f"/open-apis/{pattern}": lambda *arguments, handler=handler: {
                    "code": 0,
                    "data": handler(*arguments),
                }
                for pattern, handler in data_routes.items()
            },
        }

    def authenticate(self, request):
        return super().authenticate(request) and Response({"code": 99991663}, 400)

    def _issue_token(self, request):
        if json.loads(request.body)["app_secret"] != PASSWORD:
            return {"code": 10014, "msg": "app secret invalid"}
        return {"code": 0, "tenant_access_token": self.issue_token(), "expire": 7200}

    def _paginate(self, request, field_name, items):
        """The first page is always empty, which the real service also does at times."""
        values, token = (
            slice_page(items, request.query["page_token"]) if "page_token" in request.query else ([], "0")
        )
        return {field_name: values, "has_more": bool(token), "page_token": token}

    def _format_members(self, names):
        return [
            {
                "member_type": "groupid" if name == "group" else "openid",
                "member_id": name,
                "perm_type": "container",
            }
            for name in names
        ]

    def _get_node(self, request):
        document = self.documents.get(request.query["token"])
        return {"node": {"space_id": "7", "parent_node_token": document.folder if document else ""}}

    def _list_nodes(self, request):
        nodes = [
            {"node_token": name, "title": name, "node_type": "shortcut", "has_child": True}
            for name in FOLDERS
        ]
        if folder := request.query.get("parent_node_token"):
            kind, suffix = ("docx", "") if folder == FOLDERS[0] else ("file", ".txt")
            shared_fields = {"node_type": "origin", "obj_type": kind, "has_child": False}
            nodes = [
                {
                    "node_token": item.id,
                    "obj_token": item.id,
                    "title": item.name + suffix,
                    "obj_edit_time": str(1_700_000_000 + item.version),
                    **shared_fields,
                }
                for item in self.list_documents(folder)
            ]
        return self._paginate(request, "items", nodes)

    def _poll_export(self, _, ticket):
        is_done = ticket in self._polled_tickets
        self._polled_tickets.add(ticket)
        return {
            "result": {"job_status": 0, "file_token": ticket.partition("x")[0]}
            if is_done
            else {"job_status": 2}
        }
