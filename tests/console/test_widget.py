"""The chat widget embedded in a cross-origin page."""

from types import SimpleNamespace

import pytest
from aiohttp import web
from playwright.async_api import expect

from citewell import Client
from examples.orders.server import run_shop
from tests.console.accessibility import find_accessibility_problems
from tests.console.helpers import PHONE_VIEWPORT, ask_question, click_by_name
from tests.console.samples import (
    LEAVE_QUESTION,
    MARKDOWN_REPLY,
    assert_markdown_is_rendered,
    create_leave_base,
)
from tests.support.agents import CONVERSATIONS_PATH, create_agent
from tests.support.api import create_base, get_success_json, upload_and_wait
from tests.support.identities import create_embed_app, create_embed_token, create_embed_user

MAX_WIDGET_BYTES = 60_000


@pytest.fixture
def serve_site(owner, provider):
    """A function that serves a widget page with a strict policy. The result's `visitor` is the site's user."""

    def serve_page(base_code, allowed_origin=provider.url, language="en", model_id=None):
        app = create_embed_app(owner, allowedOrigins=[allowed_origin])
        agent_code = create_agent(owner, [base_code], model_id, callers=[{"domain": app["id"]}])
        site = SimpleNamespace(url=f"{provider.url}/shop", visitor="first", app=app)
        origin = str(owner.base_url).rstrip("/")
        policy = f"default-src 'none'; script-src {origin}; style-src {origin}; connect-src 'self' {origin}"
        html = (
            f'<!doctype html><html lang="en"><title>Shop</title><script src="{origin}/widget.js"'
            f' data-agent="{agent_code}" data-token-url="/token" data-language="{language}"></script>'
            '<link rel="icon" href="data:,">'
        )
        headers = {"content-security-policy": f"{policy}; img-src data:"}
        provider.pages["/shop"] = lambda request: web.Response(
            text=html, content_type="text/html", headers=headers
        )
        provider.pages["/token"] = lambda request: web.Response(text=create_embed_token(app, site.visitor))
        return site

    return serve_page


def test_widget_is_served_compressed_within_size_limit(admin):
    responses = [admin.get(path) for path in ("/widget.js", "/console/widget/widget.css")]
    assert [response.headers["content-encoding"] for response in responses] == ["gzip", "gzip"]
    assert sum(response.num_bytes_downloaded for response in responses) < MAX_WIDGET_BYTES
    assert admin.get("/widget.js", headers={"accept-encoding": "identity"}).content == responses[0].content
    assert admin.get("/widget.js", headers={"if-none-match": responses[0].headers["etag"]}).status_code == 304


async def test_widget_in_orders_example_cites_source_and_stores_rating(context, owner, tmp_path):
    with Client(str(owner.base_url), owner.token) as admin, run_shop(admin, tmp_path) as (shop, url):
        order = next(order for order in shop.orders if order.customer == "customer-1")
        page = await context.new_page()
        await page.goto(url)
        await click_by_name(page, "Ask a question")
        reply = await ask_question(page, f"Where is order {order.number}?")
        await reply.locator(".source").first.click()
        await expect(page.locator(".passage")).to_contain_text(order.status)
        await click_by_name(page, "Close")
        await click_by_name(reply, "Helpful")
        await expect(reply.get_by_role("button", pressed=True)).to_have_accessible_name("Helpful")

        customer = create_embed_user(owner, shop.registration.app.model_dump(), "customer-1")
        (conversation,) = get_success_json(customer.get(CONVERSATIONS_PATH))["items"]
        (turn,) = get_success_json(customer.get(f"{CONVERSATIONS_PATH}/{conversation['id']}/turns"))["items"]
        assert turn["rating"] == "UP"


async def test_widget_renders_markdown_and_starts_anew_when_visitor_changes(
    context, owner, provider, serve_site
):
    site = serve_site(create_leave_base(owner)[0], model_id=provider.register_instance(owner))
    provider.answer = lambda body: MARKDOWN_REPLY
    page = await context.new_page()
    await page.goto(site.url)
    await click_by_name(page, "Ask a question")
    await assert_markdown_is_rendered(await ask_question(page, LEAVE_QUESTION))
    assert await find_accessibility_problems(page, "widget en desktop") == []

    site.visitor = "second"
    await expect(await ask_question(page, "How long is annual leave?")).to_contain_text("twenty-five days")
    await expect(page.locator(".question")).to_have_text(["How long is annual leave?"])
    for visitor in ("first", "second"):
        (conversation,) = get_success_json(
            create_embed_user(owner, site.app, visitor).get(CONVERSATIONS_PATH)
        )["items"]
        assert conversation["turns"] == 1


async def test_widget_answers_in_chinese_by_keyboard(context, owner, serve_site):
    base_code = create_base(owner)
    upload_and_wait(owner, base_code, "退货.md", "商品签收后三十天内可以无理由退货。")
    page = await context.new_page()
    await page.set_viewport_size(PHONE_VIEWPORT)
    await page.goto(serve_site(base_code, language="zh").url)
    await page.get_by_role("button", name="在线问答").press("Enter")
    await expect(page.get_by_role("textbox")).to_be_focused()
    await page.keyboard.insert_text("签收后多少天内可以退货？")
    await page.keyboard.press("Enter")
    marker = page.get_by_role("button", name="来源 1：退货.md")
    await marker.wait_for()
    assert await find_accessibility_problems(page, "widget zh phone") == []
    await marker.press("Enter")
    await expect(page.locator(".passage mark")).to_contain_text("三十天")
    await page.keyboard.press("Escape")
    await expect(marker).to_be_focused()


async def test_widget_is_blocked_on_origin_not_in_allowed_origins(context, owner, serve_site, browser_errors):
    page = await context.new_page()
    await page.goto(serve_site(create_base(owner), "https://shop.example").url)
    await click_by_name(page, "Ask a question")
    await expect(page.get_by_role("alert")).to_contain_text("not allowed")
    await expect(page.get_by_role("textbox")).to_have_count(0)
    cors_error, network_error = browser_errors.messages
    assert "blocked by CORS policy" in cors_error and "ERR_FAILED" in network_error
    browser_errors.messages.clear()
