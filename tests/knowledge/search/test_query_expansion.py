"""Searches with typing errors, compounds, abbreviations, synonyms and file names."""

import pytest

from tests.support.api import KB_PATH, change_settings, get_success_json
from tests.support.identities import create_grant, create_user
from tests.support.searching import create_base_with_files, get_file_names, post_search

FILES = {
    "hours.md": "The workshop is locked at night. The greenhouse opens at seven.",
    "desks.md": "A desk in a co-living house is subsidized.",
    "copies.md": "A backup runs every night.",
    "mail.md": "Your email is kept for a year.",
    "glossary.md": "An annual development review (ADR) is described elsewhere.",
    "reviews.md": "The annual development review takes place in March.",
    "forms.md": "The ADR form has ten questions.",
    "safety.md": "# Personal Protective Equipment\n\nGloves are issued at the gate.",
    "vendors/Juniper Freight agreement.txt": "Invoices are due within 20 days.",
    "pay.md": "Wages arrive on the last working day.",
    "extra.md": "Overtime needs approval. Retired staff keep the badge. A break has 20 min.",
    "login.md": "Two-factor authentication is required.",
    "clinic.md": "The DM clinic treats diabetes.",
    "chat.md": "A direct message is private.",
    "网络.md": "连接失败时请重启路由器。",
    "假期.md": "春节放假。",
    "server.md": "The memory is full. Ask for permission.",
    "travel.md": "A travel advance (TA) is paid in cash.",
    "staff.md": "Each TA has a desk.",
}


@pytest.fixture(scope="module")
def base_code(admin):
    return create_base_with_files(admin, FILES)[0]


def search_file_names(client, code, query, **options):
    return get_file_names(get_success_json(post_search(client, code, query, mode="keyword", **options)))


@pytest.mark.parametrize(
    ("query", "expected_file_name"),
    [
        ("grenhouse opens", "hours.md"),
        ("wokrshop", "hours.md"),
        ("coliving", "desks.md"),
        ("e-mail", "mail.md"),
        ("how do I back up", "copies.md"),
        ("ADR March", "reviews.md"),
        ("annual development review form", "forms.md"),
        ("PPE", "safety.md"),
        ("OT", "extra.md"),
        ("2fa", "login.md"),
        ("RAM", "server.md"),
        ("premission", "server.md"),
        ("过年", "假期.md"),
        ("连不上咋办", "网络.md"),
        ("Juniper Freight agreement", "vendors/Juniper Freight agreement.txt"),
    ],
)
def test_search_matches_other_form_first(admin, base_code, query, expected_file_name):
    assert search_file_names(admin, base_code, query)[:1] == [expected_file_name]


@pytest.mark.parametrize(
    "query", ["waves", "rehired", "visit Grenhouse", "visit Ram", "不超过年度预算", "I'm in Lisbon"]
)
def test_search_changes_neither_dictionary_word_nor_name(admin, base_code, query):
    assert search_file_names(admin, base_code, query, minRelevance=0) == []


def test_search_does_not_expand_common_abbreviation_that_documents_use(admin, base_code):
    assert search_file_names(admin, base_code, "DM", minRelevance=0) == ["clinic.md"]


def test_search_does_not_add_two_letter_abbreviation(admin, base_code):
    assert search_file_names(admin, base_code, "travel advance", minRelevance=0) == ["travel.md"]


def test_search_applies_synonyms_of_knowledge_base(admin):
    code, _ = create_base_with_files(admin, {"pay.md": FILES["pay.md"], "工资.md": "薪酬每月十日发放。"})
    assert search_file_names(admin, code, "salary") == []
    change_settings(admin, code, synonyms=[["salary", "wages"], ["待遇", "薪酬"]])
    assert search_file_names(admin, code, "salary") == ["pay.md"]
    assert search_file_names(admin, code, "待遇") == ["工资.md"]


def test_search_follows_renamed_file(admin):
    code, file_ids = create_base_with_files(admin, {"Larch offer.txt": "Ten euros."})
    assert search_file_names(admin, code, "Larch") == ["Larch offer.txt"]
    get_success_json(
        admin.patch(f"{KB_PATH}/{code}/files/{file_ids['Larch offer.txt']}", json={"name": "Willow.txt"})
    )
    assert (search_file_names(admin, code, "Larch"), search_file_names(admin, code, "Willow")) == (
        [],
        ["Willow.txt"],
    )


def test_unreadable_file_supplies_no_definition(admin):
    files = {name: FILES[name] for name in ("glossary.md", "reviews.md")}
    code, file_ids = create_base_with_files(admin, files, accessMode="FILE_GRANTS")
    reader = create_user(admin)
    create_grant(admin, code, reader, fileId=file_ids["reviews.md"])
    assert search_file_names(reader, code, "ADR", minRelevance=0) == []
    create_grant(admin, code, reader, fileId=file_ids["glossary.md"])
    assert sorted(search_file_names(reader, code, "ADR", minRelevance=0)) == ["glossary.md", "reviews.md"]


def test_hit_has_title_metadata_time_and_web_url(admin):
    code, file_ids = create_base_with_files(
        admin, {"a.html": "<title>Key rules</title><p>Keys stay here.</p>"}
    )
    for url, expected_url in (
        ("https://example.org/keys", "https://example.org/keys"),
        ("javascript:run()", None),
    ):
        path = f"{KB_PATH}/{code}/files/{file_ids['a.html']}"
        get_success_json(admin.patch(path, json={"metadata": {"url": url}}))
        (hit,) = get_success_json(post_search(admin, code, "keys"))["hits"]
        assert (hit["title"], hit["metadata"]["url"], hit["url"]) == ("Key rules", url, expected_url)
        assert hit["modifiedAt"]
