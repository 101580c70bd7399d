"""Embedding applications: their tokens, keys, rate limits and allowed origins."""

import base64
import json
import time

import jwt
import pytest

from tests.support.api import get_success_json
from tests.support.identities import (
    create_api_key,
    create_client,
    create_embed_app,
    create_embed_token,
    create_embed_user,
)

SHOP_ORIGIN = "https://shop.example"


@pytest.fixture(scope="module")
def embed_app(admin):
    return create_embed_app(admin)


def get_me(stack, token, **headers):
    return create_client(stack.url, token).get("/api/me", headers=headers)


def test_embed_token_authenticates_user_in_app_domain(stack, embed_app):
    caller = get_success_json(
        get_me(stack, create_embed_token(embed_app, "42", groups=["gold"], iat=int(time.time()) + 5))
    )
    assert (caller["principal"]["domain"], caller["principal"]["subject"]) == (embed_app["id"], "42")
    assert (caller["groups"], caller["roles"], caller["rights"], caller["user"]) == (["gold"], [], [], None)


@pytest.mark.parametrize(
    "claims",
    [
        {"aud": "other"},
        {"aud": None},
        {"exp": None},
        {"exp": 1},
        {"exp": 10**12},
        {"exp": "soon"},
        {"nbf": 10**12},
        {"nbf": []},
        {"iss": "platform"},
        {"iss": "\0"},
        {"sub": None},
        {"sub": ""},
        {"sub": 42},
        {"sub": "a\0"},
        {"sub": "\ud800"},
        {"groups": "gold"},
    ],
    ids=ascii,
)
def test_embed_token_with_invalid_claim_is_rejected(stack, embed_app, claims):
    assert get_me(stack, create_embed_token(embed_app, "42", **claims)).status_code == 401


def test_embed_token_requires_hs256_and_issuer_secret(stack, admin, embed_app):
    claims = jwt.decode(create_embed_token(embed_app, "42"), options={"verify_signature": False})
    parts = (json.dumps(part).encode() for part in ({"alg": "none"}, claims))
    unsigned_token = "".join(base64.urlsafe_b64encode(part).decode().rstrip("=") + "." for part in parts)
    with pytest.warns(jwt.InsecureKeyLengthWarning):
        hs512_token = jwt.encode(claims, jwt.Key.load(embed_app["secret"], "HS512"), "HS512")
    other_app_token = create_embed_token(create_embed_app(admin), "42", iss=embed_app["id"])
    assert [get_me(stack, token).status_code for token in (unsigned_token, hs512_token, other_app_token)] == [
        401
    ] * 3


def test_disabling_app_or_rotating_secret_invalidates_tokens(stack, owner):
    user = create_embed_user(owner)
    path = f"/api/embed-apps/{user.domain}"
    for disabled, status in ((True, 401), (False, 200)):
        get_success_json(owner.patch(path, json={"disabled": disabled}))
        assert user.get("/api/me").status_code == status
    rotated_app = get_success_json(owner.post(f"{path}/secret"))
    assert user.get("/api/me").status_code == 401
    assert get_me(stack, create_embed_token(rotated_app, "42")).status_code == 200
    assert rotated_app["secret"] not in str(
        [get_success_json(owner.get(path)), stack.run_sql("control", "SELECT * FROM embed_app")]
    )


def test_app_rate_limit_applies_per_user(owner):
    embed_app = create_embed_app(owner, requestsPerMinute=1)
    first_user, second_user = create_embed_user(owner, embed_app), create_embed_user(owner, embed_app)
    assert [user.get("/api/me").status_code for user in (first_user, first_user, second_user)] == [
        200,
        429,
        200,
    ]


def test_user_header_is_honored_only_for_app_keys(owner):
    embed_app = create_embed_app(owner)
    key = create_api_key(owner, embedAppId=embed_app["id"], userHeader="X-OpenWebUI-User-Id")
    user_header = {"X-OpenWebUI-User-Id": "用户7".encode()}
    caller = get_success_json(key.get("/api/me", headers=user_header))
    assert caller["principal"] == {"tenant": owner.tenant_id, "domain": embed_app["id"], "subject": "用户7"}
    assert key.get("/api/keys", headers=user_header).status_code == 403
    assert key.get("/api/me").status_code == 401
    assert (
        get_success_json(owner.get("/api/me", headers={"X-Citewell-User": "7"}))["principal"]["subject"]
        == owner.id
    )

    get_success_json(owner.patch(f"/api/embed-apps/{embed_app['id']}", json={"disabled": True}))
    assert key.get("/api/me", headers=user_header).status_code == 401


def test_cors_allows_listed_origins_only_on_embed_routes(stack, owner):
    embed_app = create_embed_app(owner, allowedOrigins=["HTTPS://Shop.example:443/"])
    assert embed_app["allowedOrigins"] == [SHOP_ORIGIN]

    def send_preflight(path, origin):
        request_headers = {
            "Origin": origin,
            "Access-Control-Request-Method": "GET",
            "Access-Control-Request-Headers": "authorization",
        }
        return create_client(stack.url).options(path, headers=request_headers).headers

    response_headers = send_preflight("/api/me", SHOP_ORIGIN)
    assert (
        response_headers["access-control-allow-origin"],
        response_headers["access-control-allow-headers"],
    ) == (
        SHOP_ORIGIN,
        "authorization",
    )
    assert "access-control-allow-credentials" not in response_headers
    assert "access-control-allow-origin" not in send_preflight("/api/users", SHOP_ORIGIN)
    assert "access-control-allow-origin" not in send_preflight("/api/me", "https://other.example")

    # A 401 needs CORS headers too, so that the page can detect an expired token.
    for token, status in (
        (create_embed_token(embed_app, "42"), 200),
        (create_embed_token(embed_app, "42", exp=1), 401),
    ):
        response = get_me(stack, token, origin=SHOP_ORIGIN)
        assert (response.status_code, response.headers["access-control-allow-origin"]) == (
            status,
            SHOP_ORIGIN,
        )
    assert get_me(stack, create_embed_user(owner).token, origin=SHOP_ORIGIN).status_code == 403


@pytest.mark.parametrize(
    "origin", ["*", "null", "https://*.example", "shop.example", f"{SHOP_ORIGIN}/page", f"{SHOP_ORIGIN}:x"]
)
def test_create_app_rejects_inexact_origin(admin, origin):
    assert admin.post("/api/embed-apps", json={"name": "Shop", "allowedOrigins": [origin]}).status_code == 422
