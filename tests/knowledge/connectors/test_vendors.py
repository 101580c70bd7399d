"""The paging, tokens, throttling and permission rules of hosted sources, against scripted servers."""

import pytest

from citewell_contracts.knowledge.connectors import SourceError
from citewell_knowledge.connectors.base import (
    ConnectorEnvironment,
    Cursor,
    MemberReader,
    PermissionCache,
    SourceItem,
)
from citewell_knowledge.connectors.guard import AccessGuard
from citewell_knowledge.connectors.registry import load_connector_type
from citewell_knowledge.connectors.sources.confluence import convert_storage_format
from citewell_knowledge.connectors.sources.s3 import S3Config
from tests.knowledge.connectors.sources import vendors
from tests.knowledge.connectors.sources.registry import SourceFactory
from tests.knowledge.connectors.sources.servers import Response

pytestmark = pytest.mark.slow
PAST = "2020-01-01T00:00:00Z"


@pytest.fixture
def factory(exit_stack, tmp_path):
    return SourceFactory(None, exit_stack, tmp_path)


@pytest.fixture
def read_source(exit_stack, tmp_path):
    """A function that lists a source, and returns the content and the permitted identity ids by item name."""

    def read_source(source):
        connector_type = load_connector_type(source.type_name)
        connector = connector_type.connector_class(
            connector_type.config_type.model_validate(source.config),
            connector_type.credentials_type.model_validate(source.credentials),
            ConnectorEnvironment(AccessGuard(allows_private_addresses=True), tmp_path, exit_stack),
        )
        cursors, results, policies = [None], {}, {}
        while cursors:
            for entry in connector.list_entries(cursors.pop(), None):
                if isinstance(entry, Cursor):
                    cursors.append(entry.value)
                elif isinstance(entry, SourceItem):
                    policies[entry] = connector.read_permissions(entry)
                    reader_sets = [expand_entries(connector, entries) for entries in policies[entry]]
                    results[entry.name] = (
                        b"".join(connector.fetch_content(entry)),
                        set.intersection(*reader_sets),
                    )
        if isinstance(connector, PermissionCache):
            connector.clear_permission_cache()
        # A run reads them again after the listing, and imports an item only if they are equal.
        assert {item: connector.read_permissions(item) for item in policies} == policies
        return results

    return read_source


def expand_entries(connector, entries):
    identities = [entry.identity for entry in entries]
    groups = [
        identity
        for identity in identities
        if identity.kind == "GROUP" and isinstance(connector, MemberReader)
    ]
    return {
        identity.id
        for identity in (
            *identities,
            *(member for group in groups for member in connector.list_members(group)),
        )
    }


@pytest.mark.parametrize("type_name", ["sharepoint", "google-drive", "feishu"])
def test_expired_token_is_renewed_and_throttled_request_is_repeated(type_name, factory, read_source):
    source = factory.create_source(type_name)
    for index in range(5):
        source.write_document(f"HR/note{index}", "Text.")
    throttled_response = {
        "sharepoint": Response({}, 429, {"retry-after": "0"}),
        "google-drive": Response({"error": {"errors": [{"reason": "userRateLimitExceeded"}]}}, 403),
        "feishu": Response({"code": 99991400}),
    }[type_name]

    def inject_fault(_):
        if len(source.server.requests) == 4:
            source.valid_tokens.clear()
        return throttled_response if len(source.server.requests) == 8 else None

    source.server.fault = inject_fault
    assert [content for content, _ in read_source(source).values()] == [b"Text."] * 5
    assert sum("token" in request.path for request in source.server.requests) == 2


@pytest.mark.parametrize("edition", ["CLOUD", "DATA_CENTER"])
def test_confluence_reader_must_pass_space_and_every_ancestor(edition, factory, read_source):
    source = vendors.ConfluenceSource(factory, edition)
    pages = [source.write_document(title, "Text.") for title in ("Open", "Parent", "Child", "Grandchild")]
    _, parent, child, grandchild = pages
    child.parent_id, grandchild.parent_id = parent.id, child.id
    parent.readers, grandchild.readers = ["eve", "fay", "ann", "bob"], ["group"]
    source.attachments["att1"] = vendors.Document("att1", "notes.txt", "Attached.", parent_id=child.id)
    results = read_source(source)
    assert results["Main/Child/notes.txt"][0] == b"Attached."
    assert {
        name: {reader[5:] for reader in readers if reader.startswith("user:")}
        for name, (_, readers) in results.items()
    } == {
        "Main/Open.html": {"ann", *vendors.GROUP_MEMBERS},
        "Main/Parent.html": {"ann", "bob"},
        "Main/Child.html": {"ann", "bob"},
        "Main/Child/notes.txt": {"ann", "bob"},
        "Main/Grandchild.html": {"bob"},
    }


def test_confluence_refuses_attachment_that_moved_after_listing(factory, read_source):
    source = vendors.ConfluenceSource(factory, "DATA_CENTER")
    page = source.write_document("Open", "Text.")
    source.attachments["att1"] = attachment = vendors.Document("att1", "notes.txt", parent_id=page.id)

    def move_attachment(request):
        if request.path.endswith("/content/att1"):
            attachment.parent_id = "1"

    source.server.fault = move_attachment
    with pytest.raises(SourceError, match="moved to another page"):
        read_source(source)


def test_confluence_storage_format_keeps_code_and_link_titles():
    markup = (
        '<ac:structured-macro ac:name="code"><ac:parameter ac:name="language">python</ac:parameter>'
        "<ac:plain-text-body><![CDATA[a < b]]></ac:plain-text-body></ac:structured-macro>"
        '<p>See <ac:link><ri:page ri:content-title="Leave policy" /></ac:link></p>'
    )
    page = convert_storage_format(markup)
    assert (
        "<pre>a &lt; b</pre>" in page
        and "Leave policy" in page
        and "ri:page" not in page
        and "python" not in page
    )


def test_onedrive_grants_only_current_personal_permissions(factory, read_source):
    source = factory.create_source("sharepoint")
    source.config = source.config | {"siteUrl": None, "user": "ann@example.com"}
    source.write_document("leave", "Text.")
    source.extra_permissions = [
        {
            "roles": ["read"],
            "link": {"scope": "organization"},
            "grantedToIdentitiesV2": [{"user": {"id": "clicked"}}],
        },
        {
            "roles": ["read"],
            "link": {"scope": "users"},
            "grantedToIdentitiesV2": [{"user": {"id": "invited"}}],
        },
        {"roles": ["read"], "expirationDateTime": PAST, "grantedToV2": {"user": {"id": "expired"}}},
        {"roles": ["sp.limited access"], "grantedToV2": {"user": {"id": "limited"}}},
        {"roles": ["owner"], "grantedToV2": {"siteGroup": {"id": "3", "displayName": "Owners"}}},
    ]
    assert read_source(source)["OneDrive/Main/leave.txt"][1] == {"user:invited", "siteGroup:b!1:3"}


def test_google_drive_grants_only_current_discoverable_permissions(factory, read_source):
    source = factory.create_source("google-drive")
    source.write_document("HR/leave", "Text.")
    source.extra_permissions = [
        {"type": "anyone", "allowFileDiscovery": False},
        {"type": "domain", "domain": "example.com", "allowFileDiscovery": True},
        {"type": "user", "emailAddress": "expired@example.com", "expirationTime": PAST},
        {"type": "user", "emailAddress": "limited@example.com", "view": "metadata"},
        {"type": "user", "deleted": True},
    ]
    assert read_source(source)["HR/leave.txt"][1] == {"domain:example.com"}

    source.server.fault = lambda request: (
        {"files": [], "incompleteSearch": True} if request.path.endswith("/files") else None
    )
    with pytest.raises(SourceError, match="incomplete"):
        read_source(source)


def test_feishu_node_inherits_readers_unless_it_or_its_parent_is_locked(factory, read_source):
    source = factory.create_source("feishu")
    documents = [source.write_document(title, "Text.") for title in ("HR/open", "HR/locked", "Archive/child")]
    for document in documents:
        document.readers = ["ann"]
    source.space_readers, source.locked_nodes = ["bob"], {documents[1].id, "Archive"}
    assert {name: readers for name, (_, readers) in read_source(source).items()} == {
        "Wiki/HR/open.txt": {"openid:ann", "openid:bob"},
        "Wiki/HR/locked.txt": {"openid:ann"},
        "Wiki/Archive/child.txt": {"openid:ann"},
    }

    source.config["spaces"] = ["8"]
    with pytest.raises(SourceError, match="Add the app"):
        read_source(source)


@pytest.mark.parametrize(
    ("endpoint", "expected_url"),
    [
        ("https://oss-cn-hangzhou.aliyuncs.com", "https://docs.oss-cn-hangzhou.aliyuncs.com"),
        ("https://store.example.org/", "https://store.example.org/docs"),
    ],
)
def test_s3_bucket_is_in_host_name_where_vendor_refuses_path_style(endpoint, expected_url):
    assert S3Config(bucket="docs", endpoint=endpoint).bucket_url == expected_url
