"""Writes the JSON Schemas and signature test vectors in `schemas/`, for clients in other languages."""

import json
from pathlib import Path
from typing import Any

import jwt

from citewell_contracts import business

SCHEMA_DIRECTORY = Path(__file__).parent / "schemas"
SECRET = "test-vector-secret-0123456789abcdefghijklmn"
MODELS = {
    "sync-batch": business.Batch,
    "sync-batch-result": business.BatchResult,
    "sync-manifest-request": business.ManifestRequest,
    "sync-manifest": business.Manifest,
    "resolve-request": business.ResolveRequest,
    "resolve-reply": business.ResolveReply,
    "resolver-user": business.ResolverUser,
}


def _build_signed_vector(audience: str, body: str, claims: dict[str, Any]) -> dict[str, Any]:
    token = business.sign_body(
        SECRET, audience, body.encode(), claims | {"jti": "0123456789abcdef"}, now=1.8e9
    )
    return {"body": body, "claims": jwt.decode(token, options={"verify_signature": False}), "token": token}


def build_documents() -> dict[str, Any]:
    reference = business.Reference(
        resource_type="order",
        resource_id="SO-1187",
        version=3,
        resolver_key="orders",
        index_text='Order SO-1187, "汉堡"',
        metadata={"open": True, "city": "Hamburg"},
        audience=["user:shop:42", "group:shop:sales"],
        owner=business.Owner(domain="shop", subject="42"),
    )
    requested_record = business.WantedRecord(source_system="shop", **dict(reference))
    vectors = {
        "secret": SECRET,
        "sync": _build_signed_vector(
            business.SYNC_AUDIENCE,
            business.Batch(upserts=[reference]).model_dump_json(),
            {"iss": "keyid", "path": "/api/bizindex/batch"},
        ),
        "resolve": _build_signed_vector(
            business.RESOLVER_AUDIENCE,
            business.ResolveRequest(references=[requested_record]).model_dump_json(),
            {"tenant": "tenant", "domain": "shop", "sub": "42", "groups": ["sales"]},
        ),
        "digest": {"reference": reference.model_dump(mode="json"), "digest": reference.digest()},
    }
    return {f"{name}.schema.json": model.model_json_schema() for name, model in MODELS.items()} | {
        "test-vectors.json": vectors
    }


if __name__ == "__main__":
    for name, document in build_documents().items():
        (SCHEMA_DIRECTORY / name).write_text(
            json.dumps(document, indent=2, ensure_ascii=False) + "\n", "utf-8"
        )
