"""Routes that publish the OpenAPI document, the API reference and the public keys that verify signed evidence."""

import asyncio

from starlette.responses import Response

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_common.settings import EvidenceKeySettings
from citewell_contracts.control.integrations import GET_EVIDENCE_KEYS, KeySet, PublicKey
from citewell_contracts.control.schema import GET_OPENAPI, GET_REFERENCE, GET_REFERENCE_ASSET, ReferenceAsset
from citewell_contracts.signing import compute_key_id
from citewell_contracts.wire import Nothing
from citewell_control.system import reference
from citewell_control.system.openapi import build_openapi_json

router = Router()


@router.handle_operation(GET_OPENAPI)
async def get_openapi_document(context: RequestContext, request: Nothing) -> Response:
    return Response(await asyncio.to_thread(build_openapi_json), media_type="application/json")


@router.handle_operation(GET_REFERENCE)
async def get_reference_page(context: RequestContext, request: Nothing) -> Response:
    return reference.build_page_response()


@router.handle_operation(GET_REFERENCE_ASSET)
async def get_reference_asset(context: RequestContext, request: ReferenceAsset) -> Response:
    return await asyncio.to_thread(reference.build_asset_response, request.name)


@router.handle_operation(GET_EVIDENCE_KEYS)
async def get_evidence_keys(context: RequestContext, request: Nothing) -> KeySet:
    keys = context.app.get_settings(EvidenceKeySettings).evidence_public_keys
    return KeySet(keys=[PublicKey(kid=compute_key_id(key), x=key) for key in keys])
