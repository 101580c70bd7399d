"""Routes for signing in and out, sign-in links and the caller's password."""

from starlette.responses import Response

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.control import sign_in as api
from citewell_contracts.wire import ById, Nothing, Page, PageRequest
from citewell_control.audit.middleware import get_audit_recorder
from citewell_control.auth.cookies import set_sign_in_cookie
from citewell_control.auth.csrf import reject_foreign_origin
from citewell_control.auth.sessions import repository, service

router = Router()


@router.handle_operation(api.SIGN_IN)
async def sign_in_with_password(context: RequestContext, request: api.PasswordSignIn) -> Response:
    reject_foreign_origin(context)
    sign_in = await service.sign_in_with_password(context.app, request, _get_client_address(context))
    return _build_sign_in_response(context, sign_in)


@router.handle_operation(api.SIGN_IN_BY_LINK)
async def sign_in_with_link(context: RequestContext, request: api.LinkSignIn) -> Response:
    reject_foreign_origin(context)
    return _build_sign_in_response(context, await service.sign_in_with_link(context.app, request.token))


@router.handle_operation(api.CREATE_SIGN_IN_LINK)
async def create_sign_in_link(context: RequestContext, request: Nothing) -> api.SignInLink:
    async with context.db.begin_transaction() as session:
        return await service.create_sign_in_link(context, session, get_audit_recorder(context))


@router.handle_operation(api.CHANGE_PASSWORD)
async def change_password(context: RequestContext, request: api.PasswordChange) -> Nothing:
    async with context.db.begin_transaction() as session:
        await service.change_password(
            context, session, request, _get_client_address(context), get_audit_recorder(context)
        )
    return Nothing()


@router.handle_operation(api.LIST_SIGN_INS)
async def list_sign_ins(context: RequestContext, request: PageRequest) -> Page[api.SignInView]:
    async with context.db.begin_snapshot() as session:
        return await repository.list_sign_ins(session, context.caller, request)


@router.handle_operation(api.END_SIGN_IN)
async def revoke_sign_in(context: RequestContext, request: ById) -> Nothing:
    async with context.db.begin_transaction() as session:
        await service.revoke_sign_in(session, context.caller, request.id, get_audit_recorder(context))
    return Nothing()


@router.handle_operation(api.SIGN_OUT)
async def sign_out(context: RequestContext, request: Nothing) -> Response:
    async with context.db.begin_transaction() as session:
        await service.sign_out(session, context.caller, get_audit_recorder(context))
    response = Response(status_code=204)
    set_sign_in_cookie(context, response, "", max_age_seconds=0)
    return response


def _get_client_address(context: RequestContext) -> str:
    return context.http_request.client.host if context.http_request.client else ""


def _build_sign_in_response(context: RequestContext, sign_in: service.CreatedSignIn) -> Response:
    body = api.SignInView.model_validate(sign_in.credential).model_dump_json()
    response = Response(body, media_type="application/json")
    set_sign_in_cookie(context, response, sign_in.secret, sign_in.lifetime_seconds)
    return response
