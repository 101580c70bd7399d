"""Sign-in with a password or a one-time link, and the sign-in cookie."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import get_success_json
from tests.support.identities import create_client, create_user

PASSWORD = "correct horse battery"


@pytest.fixture
def user(owner):
    return create_user(owner, password=PASSWORD)


@pytest.fixture
def sign_in(stack, owner, user):
    def submit_password(password=PASSWORD, username=user.username, origin=stack.url):
        browser = create_client(stack.url)
        browser.headers["origin"] = origin
        body = {"username": username, "password": password, "tenant": owner.tenant_code}
        browser.response = browser.post("/api/sign-in", json=body)
        return browser

    return submit_password


def test_password_sign_in_sets_cookie_valid_until_sign_out(stack, user, sign_in):
    browser = sign_in(username=user.username.upper())
    assert {"HttpOnly", "SameSite=lax"} <= set(browser.response.headers["set-cookie"].split("; "))
    assert get_success_json(browser.get("/api/me"))["user"]["id"] == user.id
    (user_row,) = stack.run_sql("control", "SELECT password_hash FROM user_account WHERE id = %s", [user.id])
    assert user_row["password_hash"].startswith("$argon2id$")

    copied_browser = create_client(stack.url)
    copied_browser.cookies.update(browser.cookies)
    get_success_json(browser.post("/api/sign-out"))
    assert copied_browser.get("/api/me").status_code == 401


def test_wrong_password_and_unknown_user_return_same_error(sign_in):
    responses = [sign_in("not the password").response, sign_in(username="nobody").response]
    assert {(response.status_code, response.json()["detail"]) for response in responses} == {
        (401, "The username or password is wrong.")
    }


def test_concurrent_password_attempts_are_throttled(sign_in):
    with ThreadPoolExecutor(12) as pool:
        statuses = sorted(browser.response.status_code for browser in pool.map(sign_in, ["guess"] * 12))
    assert statuses == [401] * 10 + [429] * 2
    assert int(sign_in().response.headers["retry-after"]) > 60


def test_cookie_write_requires_same_origin(stack, sign_in):
    browser = sign_in()
    del browser.headers["origin"]

    def send_write_request(**headers):
        return browser.post("/api/keys", json={"name": "Key"}, headers=headers).status_code

    assert send_write_request(origin=stack.url) == 201
    assert [
        send_write_request(),
        send_write_request(origin="null"),
        send_write_request(origin="http://127.0.0.1:1"),
    ] == [403] * 3
    assert sign_in(origin="https://other.example").response.status_code == 403


def test_sign_ins_end_on_revocation_password_change_and_disabling(owner, user, sign_in):
    current_browser, revoked_browser, other_browser = sign_in(), sign_in(), sign_in()
    assert len(get_success_json(current_browser.get("/api/me/sign-ins"))["items"]) == 3
    get_success_json(current_browser.delete(f"/api/me/sign-ins/{revoked_browser.response.json()['id']}"))
    assert [browser.get("/api/me").status_code for browser in (revoked_browser, other_browser)] == [401, 200]

    password_change = {"newPassword": "another long password"}
    assert current_browser.put("/api/me/password", json=password_change).status_code == 403
    get_success_json(
        current_browser.put("/api/me/password", json={**password_change, "currentPassword": PASSWORD})
    )
    assert [browser.get("/api/me").status_code for browser in (current_browser, other_browser)] == [200, 401]

    get_success_json(owner.patch(f"/api/users/{user.id}", json={"disabled": True}))
    assert current_browser.get("/api/me").status_code == 401
    assert sign_in(password_change["newPassword"]).response.json()["code"] == "ACCOUNT_DISABLED"


def test_sign_in_link_is_single_use(stack, owner):
    link = get_success_json(owner.post("/api/me/sign-in-links"))
    assert link["url"] == f"{stack.url}/#/sign-in/{link['token']}"
    assert create_client(stack.url, link["token"]).get("/api/me").status_code == 401

    def use_link(_):
        browser = create_client(stack.url)
        browser.post("/api/sign-in/link", json={"token": link["token"]})
        return browser.get("/api/me").status_code

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(use_link, range(4))) == [200, 401, 401, 401]


def test_expired_link_or_sign_in_is_rejected(stack, owner):
    browser = create_client(stack.url)
    used_link, unused_link = (
        {"token": get_success_json(owner.post("/api/me/sign-in-links"))["token"]} for _ in range(2)
    )
    get_success_json(browser.post("/api/sign-in/link", json=used_link))
    stack.run_sql("control", "UPDATE credential SET expires_at = now() WHERE user_id = %s", [owner.id])
    assert browser.get("/api/me").status_code == 401
    assert browser.post("/api/sign-in/link", json=unused_link).status_code == 401
