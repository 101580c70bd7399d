"""The `accessMode` setting cannot silently override grants."""

from tests.support.api import KB_PATH, change_settings, create_base, get_status_and_code, get_success_json
from tests.support.identities import create_user


def test_save_settings_requires_admin_to_open_knowledge_base_to_all_callers(owner):
    code, editor = create_base(owner), create_user(owner, "EDITOR")
    change_settings(editor, code, accessMode="FILE_GRANTS")
    revision = change_settings(editor, code, accessMode="FILE_GRANTS", name="Renamed")["revision"]
    body = {"baseRevision": revision, "changes": {"accessMode": "ALL_CALLERS"}}
    response = editor.put(f"{KB_PATH}/{code}/settings-if-unchanged", json=body)
    assert get_status_and_code(response) == (403, "FORBIDDEN")
    assert "accessMode" in response.json()["detail"]

    assert change_settings(owner, code, accessMode="ALL_CALLERS")["settings"]["accessMode"] == "ALL_CALLERS"
    change_settings(editor, code, accessMode="ALL_CALLERS", name="Renamed again")


def test_create_grant_on_open_knowledge_base_requires_staged(owner):
    path = f"{KB_PATH}/{create_base(owner)}/grants"
    grant = {"domain": "platform", "subject": owner.id, "folder": "HR"}
    response = owner.post(path, json=grant)
    assert response.status_code == 409
    assert response.json()["code"] == "GRANT_NOT_ENFORCED" and "accessMode" in response.json()["detail"]
    assert get_success_json(owner.get(path))["items"] == []
    assert owner.post(path, json=grant | {"staged": True}).status_code == 201
