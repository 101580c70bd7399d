"""OpenID sign-in against a mock provider in a separate process."""

import shutil
import subprocess
import sys

import httpx
import pytest
from playwright.async_api import expect

from citewell_cli.launcher.ports import allocate_port
from citewell_cli.launcher.stack import probe_http
from tests.control.auth.test_scim import patch_resource, provision_user
from tests.support.api import generate_name, get_success_json
from tests.support.chromium import launch_chromium
from tests.support.identities import create_api_key, create_client, create_group
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def oidc_provider(pytestconfig):
    port = allocate_port()
    uv = shutil.which("uv") or pytestconfig.rootpath / ".tools/bin/uv"
    # The mock requires an older Authlib than Citewell, so it runs in a separate environment.
    command = [
        uv,
        "tool",
        "run",
        "--python",
        sys.executable,
        "--with",
        "authlib==1.6.*",
        "oidc-provider-mock@0.3.4",
    ]
    command += ["--port", str(port), "--require-nonce", "true"]
    with subprocess.Popen(command) as process:
        try:
            wait_until(lambda: probe_http("127.0.0.1", port, "/"), timeout=120)
            yield create_client(f"http://127.0.0.1:{port}")
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def oidc_stack(stack_factory, oidc_provider):
    oidc_settings = {
        "ISSUER": str(oidc_provider.base_url),
        "CLIENT_ID": "citewell",
        "ALLOWED_DOMAINS": "example.org, example.com",
        "CLIENT_SECRET": "client secret",
    }
    return stack_factory(
        {f"CITEWELL_OIDC_{name}": value for name, value in oidc_settings.items()},
        services=("control",),
        workers=(),
    )


@pytest.fixture
def authorize_user(oidc_stack, oidc_provider):
    """A function that signs in at the provider, and returns the browser and the callback URL."""

    def authorize_subject(subject, parameter_overrides=None, **claims):
        get_success_json(
            oidc_provider.put(f"/users/{subject}", json={"email": f"{subject}@example.org"} | claims)
        )
        browser = create_client(oidc_stack.url)
        authorization_url = httpx.URL(browser.get("/api/sign-in/oidc").headers["location"])
        assert authorization_url.params["code_challenge_method"] == "S256"
        return browser, oidc_provider.post(
            authorization_url.copy_merge_params(parameter_overrides or {}), data={"sub": subject}
        ).headers["location"]

    return authorize_subject


@pytest.fixture
def sign_in_user(oidc_stack, authorize_user):
    def sign_in_subject(subject, **claims):
        browser, callback_url = authorize_user(subject, **claims)
        assert browser.get(callback_url).headers["location"] == f"{oidc_stack.url}/", oidc_stack.read_log(
            "control"
        )
        return get_success_json(browser.get("/api/me"))

    return sign_in_subject


def get_callback_error(browser, callback_url):
    location = browser.get(callback_url).headers["location"]
    assert browser.get("/api/me").status_code == 401
    return location.partition("/#/sign-in?error=")[2]


def test_oidc_sign_in_creates_user_and_syncs_groups_from_claim(oidc_stack, sign_in_user):
    admin, subject = oidc_stack.create_client(), generate_name()
    assert get_success_json(create_client(oidc_stack.url).get("/api/sign-in")) == {"oidc": True}
    people_group, sales_group = (
        create_group(admin, providerGroup="people"),
        create_group(admin, providerGroup="sales"),
    )
    get_success_json(admin.post("/api/roles", json={"groupId": people_group, "role": "EDITOR"}))

    first_caller = sign_in_user(
        subject, email="Person@Example.org", name="A Person", groups=["people", "unmapped"]
    )
    assert (first_caller["user"]["username"], first_caller["user"]["name"]) == (
        "person@example.org",
        "A Person",
    )
    assert (first_caller["groups"], first_caller["roles"][0]["role"]) == ([people_group], "EDITOR")

    manual_group = create_group(admin)
    get_success_json(admin.put(f"/api/groups/{manual_group}/members/{first_caller['user']['id']}"))
    second_caller = sign_in_user(subject, email="renamed@example.org", groups=["sales"])
    assert second_caller["user"]["id"] == first_caller["user"]["id"]
    assert (set(second_caller["groups"]), second_caller["roles"]) == ({sales_group, manual_group}, [])


def test_claimed_membership_lapses_for_api_keys_until_confirmed(oidc_stack, sign_in_user):
    admin, subject, claim = oidc_stack.create_client(), generate_name(), generate_name()
    claimed_group = create_group(admin, providerGroup=claim)
    get_success_json(admin.post("/api/roles", json={"groupId": claimed_group, "role": "VIEWER"}))
    key = create_api_key(admin, userId=sign_in_user(subject, groups=[claim])["user"]["id"])
    manual_group = create_group(admin, key)
    assert get_success_json(key.get("/api/me"))["roles"]

    backdate_sql = "UPDATE membership SET expires_at = expires_at - interval '72 hours' WHERE user_id = %s"
    oidc_stack.run_sql("control", backdate_sql, [key.id])
    caller = get_success_json(key.get("/api/me"))
    assert (caller["groups"], caller["roles"]) == ([manual_group], [])
    assert get_success_json(admin.get("/api/users", params={"groupId": claimed_group}))["items"] == []
    sign_in_user(subject, groups=[claim])
    assert set(get_success_json(key.get("/api/me"))["groups"]) == {claimed_group, manual_group}


def test_group_overage_fails_sign_in_and_keeps_memberships(oidc_stack, authorize_user, sign_in_user):
    admin, subject, claim = oidc_stack.create_client(), generate_name(), generate_name()
    group_id = create_group(admin, providerGroup=claim)
    sign_in_user(subject, groups=[claim])
    assert (
        get_callback_error(*authorize_user(subject, _claim_names={"groups": "src1"})) == "OIDC_GROUP_OVERAGE"
    )
    assert len(get_success_json(admin.get("/api/users", params={"groupId": group_id}))["items"]) == 1


@pytest.mark.parametrize("signs_in_first", [False, True])
def test_scim_user_and_oidc_sign_in_are_one_user(oidc_stack, authorize_user, sign_in_user, signs_in_first):
    admin, subject = oidc_stack.create_client(), generate_name()
    earlier_ids = [sign_in_user(subject)["user"]["id"]] if signs_in_first else []
    user = provision_user(admin, externalId=subject)
    browser, callback_url = authorize_user(subject)
    browser.get(callback_url)
    assert {get_success_json(browser.get("/api/me"))["user"]["id"], *earlier_ids} == {user["id"]}
    assert sign_in_user(generate_name(), preferred_username=user["userName"])["user"]["id"] != user["id"]
    patch_resource(admin, user, {"op": "replace", "value": {"active": False}})
    assert browser.get("/api/me").status_code == 401
    assert get_callback_error(*authorize_user(subject)) == "ACCOUNT_DISABLED"


def test_oidc_sign_in_rejects_other_domain(authorize_user):
    browser, callback_url = authorize_user(generate_name(), email="person@notexample.org")
    assert get_callback_error(browser, callback_url) == "OIDC_DOMAIN_NOT_ALLOWED"


def test_oidc_sign_in_stores_email_only_while_it_is_verified(oidc_stack, sign_in_user):
    subject, stored_emails = generate_name(), []
    # A private provider may omit the claim. An address that it marks as unverified cannot sign in here.
    for claims in ({"email_verified": True}, {}):
        user_id = sign_in_user(subject, email="ann@example.org", **claims)["user"]["id"]
        (row,) = oidc_stack.run_sql(
            "control", "SELECT verified_email FROM user_account WHERE id = %s", [user_id]
        )
        stored_emails.append(row["verified_email"])
    assert stored_emails == ["ann@example.org", None]


def test_oidc_username_claim_cannot_take_over_existing_account(sign_in_user):
    caller = sign_in_user(generate_name(), preferred_username="admin")
    assert caller["user"]["username"].startswith("admin-")
    assert (caller["roles"], caller["rights"]) == ([], [])


def test_oidc_sign_in_rejects_disabled_user(oidc_stack, authorize_user, sign_in_user):
    subject = generate_name()
    get_success_json(
        oidc_stack.create_client().patch(
            f"/api/users/{sign_in_user(subject)['user']['id']}", json={"disabled": True}
        )
    )
    assert get_callback_error(*authorize_user(subject)) == "ACCOUNT_DISABLED"


def test_oidc_callback_requires_attempt_started_by_same_browser(oidc_stack, authorize_user):
    (browser, own_callback_url), (_, foreign_callback_url) = (
        authorize_user(generate_name()),
        authorize_user(generate_name()),
    )
    assert get_callback_error(create_client(oidc_stack.url), own_callback_url) == "OIDC_ATTEMPT_UNKNOWN"
    assert get_callback_error(browser, foreign_callback_url) == "OIDC_ATTEMPT_UNKNOWN"
    assert (
        get_callback_error(*authorize_user(generate_name(), parameter_overrides={"nonce": generate_name()}))
        == "OIDC_FAILED"
    )
    browser, callback_url = authorize_user(generate_name())
    assert (
        get_callback_error(browser, httpx.URL(callback_url).copy_set_param("code", "made-up"))
        == "OIDC_FAILED"
    )


async def test_console_signs_in_through_provider_and_returns_to_its_route(oidc_stack, oidc_provider):
    outsider, member = generate_name(), generate_name()
    for subject, domain in ((outsider, "elsewhere.example"), (member, "example.org")):
        claims = {"email": f"{subject}@{domain}", "name": "A Member"}
        get_success_json(oidc_provider.put(f"/users/{subject}", json=claims))
    async with launch_chromium() as browser:
        page = await browser.new_page(locale="en")
        page.set_default_timeout(120_000)
        # The provider's page links to a style sheet on the internet.
        await page.route(lambda url: httpx.URL(url).host != "127.0.0.1", lambda route: route.abort())

        async def sign_in_as(subject):
            await page.get_by_role("link", name="Use your organisation's sign-in").click()
            await page.locator("input[name=sub]:visible").fill(subject)
            await page.keyboard.press("Enter")

        await page.goto(oidc_stack.url)
        await sign_in_as(outsider)
        await expect(page.get_by_role("alert")).to_contain_text("in an allowed domain", timeout=120_000)

        await page.goto(f"{oidc_stack.url}/#/ask")
        await sign_in_as(member)
        await expect(page.get_by_role("banner")).to_contain_text("A Member", timeout=120_000)
        assert page.url == f"{oidc_stack.url}/#/ask"
