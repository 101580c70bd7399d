"""Duplicate detection for texts and files."""

from tests.support.api import KB_PATH, get_success_json
from tests.support.identities import create_grant, create_user
from tests.support.searching import HANDBOOK, create_base_with_files

PARAPHRASE = (
    "Each calendar year staff get twenty days of paid leave. Days not used carry over to the end of March."
)


def post_duplicate_check(client, code, **body):
    return client.post(f"{KB_PATH}/{code}/duplicates", json=body)


def find_duplicate_names(client, code, **body):
    return [
        item["fileName"] for item in get_success_json(post_duplicate_check(client, code, **body))["items"]
    ]


def test_duplicate_check_matches_paraphrase_but_not_same_topic(admin, handbook):
    (item,) = get_success_json(post_duplicate_check(admin, handbook[0], text=PARAPHRASE))["items"]
    assert (item["fileName"], item["share"]) == ("HR/leave.md", 1)
    assert "twenty days" in item["passages"][0]["matchedText"]
    assert (
        find_duplicate_names(
            admin, handbook[0], text="Parental leave needs a doctor's note and lasts a year."
        )
        == []
    )
    assert post_duplicate_check(admin, handbook[0]).status_code == 422
    assert post_duplicate_check(admin, handbook[0], text="a", fileId="b").status_code == 422


def test_duplicate_check_compares_only_retrievable_files(admin):
    half_duplicate_text = HANDBOOK["HR/leave.md"] + "\n\n# Parking\n\nBicycles are kept in the basement."
    files = HANDBOOK | {"open/half.md": half_duplicate_text, "open/copy.md": half_duplicate_text}
    code, file_ids = create_base_with_files(admin, files, accessMode="FILE_GRANTS")
    user, privileged_user = create_user(admin), create_user(admin)
    create_grant(admin, code, user, folder="open")
    for folder in ("open", "HR", "IT"):
        create_grant(admin, code, privileged_user, folder=folder)

    items = get_success_json(post_duplicate_check(privileged_user, code, fileId=file_ids["open/half.md"]))[
        "items"
    ]
    assert [(item["fileName"], item["share"]) for item in items] == [
        ("open/copy.md", 1),
        ("HR/leave.md", 0.5),
    ]
    assert find_duplicate_names(user, code, fileId=file_ids["open/half.md"]) == ["open/copy.md"]
    assert post_duplicate_check(user, code, fileId=file_ids["HR/leave.md"]).status_code == 404
    assert find_duplicate_names(admin, code, text=PARAPHRASE) == []
