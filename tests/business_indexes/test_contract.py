"""The published business index contract: schemas, signatures, version conflicts and the SDK's resolver."""

import base64
import hashlib
import hmac
import itertools
import json
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from citewell.resolver import Record, Resolver
from citewell_contracts.business import RESOLVER_AUDIENCE, SYNC_AUDIENCE, ItemStatus, sign_body
from citewell_contracts.problems import Unauthenticated
from citewell_knowledge.business_indexes.versions import ReferenceState, classify_change
from contracts.write_schemas import SCHEMA_DIRECTORY, SECRET, build_documents

TEST_VECTORS = json.loads((SCHEMA_DIRECTORY / "test-vectors.json").read_bytes())
BODY = TEST_VECTORS["resolve"]["body"].encode()
USER = {"tenant": "tenant", "domain": "shop", "sub": "42"}


def test_published_schemas_are_current():
    assert {
        path.name: json.loads(path.read_bytes()) for path in SCHEMA_DIRECTORY.iterdir()
    } == build_documents()


@pytest.mark.parametrize("name", ["sync", "resolve"])
def test_signature_test_vector_verifies_with_plain_hmac(name):
    signing_input, _, signature = TEST_VECTORS[name]["token"].rpartition(".")
    assert base64.urlsafe_b64decode(signature + "=") == hmac.digest(
        SECRET.encode(), signing_input.encode(), "sha256"
    )
    assert (
        TEST_VECTORS[name]["claims"]["sha256"]
        == hashlib.sha256(TEST_VECTORS[name]["body"].encode()).hexdigest()
    )


@settings(derandomize=True, max_examples=100)
@given(st.sets(st.tuples(st.integers(0, 3), st.booleans()), min_size=1, max_size=5))
def test_classify_change_converges_for_any_arrival_order(events):
    def apply_events(order):
        stored = None
        for version, is_removal in order:
            incoming = ReferenceState(version, None if is_removal else f"text {version}")
            if classify_change(stored, incoming) not in (ItemStatus.STALE, ItemStatus.UNCHANGED):
                stored = incoming
        return stored

    version, is_removed = max(events)
    expected = ReferenceState(version, None if is_removed else f"text {version}")
    assert {apply_events(order) for order in itertools.permutations(events)} == {expected}


async def resolve_reference(user, reference):
    return Record(version=3, title="Order", text=user.subject)


async def test_resolver_supports_async_callback():
    token = sign_body(SECRET, RESOLVER_AUDIENCE, BODY, USER)
    [result] = json.loads(
        await Resolver(resolve_reference, SECRET, "tenant").resolve(f"Bearer {token}", BODY)
    )["results"]
    assert (result["resourceId"], result["verdict"], result["record"]["text"]) == ("SO-1187", "OK", "42")


@pytest.mark.parametrize(
    "create_token",
    [
        lambda: "",
        lambda: sign_body("x" * 43, RESOLVER_AUDIENCE, BODY, USER),
        lambda: sign_body(SECRET, SYNC_AUDIENCE, BODY, USER),
        lambda: sign_body(SECRET, RESOLVER_AUDIENCE, BODY + b" ", USER),
        lambda: sign_body(SECRET, RESOLVER_AUDIENCE, BODY, USER | {"tenant": "other"}),
        lambda: sign_body(SECRET, RESOLVER_AUDIENCE, BODY, USER, now=time.time() - 120),
        lambda: sign_body(SECRET, RESOLVER_AUDIENCE, BODY, USER | {"exp": 2**33}),
    ],
)
async def test_resolver_rejects_invalid_token(create_token):
    with pytest.raises(Unauthenticated):
        await Resolver(pytest.fail, SECRET, "tenant").resolve(f"Bearer {create_token()}", BODY)
