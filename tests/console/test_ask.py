"""The Ask screen: conversations, streaming, citations, traces and summaries."""

import io

from PIL import Image
from playwright.async_api import expect

from citewell_runtime.conversations.history import HistoryLimits
from tests.console.accessibility import assert_accessible
from tests.console.helpers import (
    ask_question,
    click_by_name,
    close_dialog,
    fill_fields,
    get_dialog,
    get_row,
    open_route,
    run_row_action,
    send_question,
    sign_in,
    submit_dialog,
    wait_for_page_load,
)
from tests.console.samples import (
    LEAVE_POLICY,
    LEAVE_QUESTION,
    MARKDOWN_REPLY,
    assert_markdown_is_rendered,
    create_leave_base,
)
from tests.support.agents import CONVERSATIONS_PATH, ask_agent, create_agent
from tests.support.api import KB_PATH, create_base, get_success_json, upload_and_wait, wait_for_file
from tests.support.documents import build_pdf
from tests.support.identities import create_grant, create_project, create_user
from tests.support.provider import Fault, Reply
from tests.support.waiting import wait_until

INCOMPLETE_NOTE = "This answer is incomplete."


async def run_conversation_action(page, name):
    await run_row_action(page.locator(".conversation-header:has([aria-haspopup])"), name)


async def test_base_conversation_resolves_follow_up_and_survives_reload_back_and_theme(page, owner):
    base_code = create_base(owner)
    pdf = build_pdf(["The cafeteria serves lunch from noon until two in the afternoon."] * 14, [LEAVE_POLICY])
    upload_and_wait(owner, base_code, "handbook.pdf", pdf)
    await open_route(page, f"ask/base/{base_code}")
    await expect(await ask_question(page, LEAVE_QUESTION)).to_contain_text("twenty-five days")
    await ask_question(page, "Is it paid?")
    await page.get_by_role("button", name="How this was answered").last.click()
    await expect(get_dialog(page).get_by_role("heading", level=3).first).to_contain_text("annual leave")
    await expect(get_dialog(page).get_by_role("status").first).to_contain_text("Confidence")
    await assert_accessible(page, "trace")
    await close_dialog(page)

    questions = page.locator(".question")
    await page.get_by_role("textbox").fill("An unsent question")
    await click_by_name(page, "Dark theme")
    await page.reload()
    await expect(questions).to_have_text([LEAVE_QUESTION, "Is it paid?"])
    await expect(page.get_by_role("textbox")).to_have_value("An unsent question")

    async with page.expect_response("**/pages/2?*") as response_info:
        await page.get_by_role("button", name="Source 1").first.click()
    await expect(get_dialog(page).locator("mark")).to_contain_text("twenty-five days")
    await expect(get_dialog(page).get_by_role("img", name="p. 2")).to_have_js_property("naturalWidth", 1200)
    page_image = Image.open(io.BytesIO(owner.get((await response_info.value).url).content)).convert("RGB")
    assert any(red > blue + 40 for _, (red, _, blue) in page_image.getcolors(2**24)), "nothing is highlighted"
    await assert_accessible(page, "source")
    await click_by_name(page, "Open the file", "link")
    await expect(page.get_by_role("heading", level=1)).to_have_text("handbook.pdf")
    await page.go_back()
    await expect(questions).to_have_count(2)


async def test_answer_renders_markdown_and_unanswered_question_shows_related_passages(page, owner, provider):
    base_code, _ = create_leave_base(owner)
    model_id = provider.register_instance(owner, name="Writer")
    await open_route(page, f"ask/base/{base_code}")
    await fill_fields(page, {"Answer with": "Writer"})
    provider.replies.append(MARKDOWN_REPLY)
    await assert_markdown_is_rendered(await ask_question(page, LEAVE_QUESTION))
    await assert_accessible(page, "ask")

    # A reply without a citation is no evidence.
    provider.replies.append("I cannot tell.")
    await open_route(page, f"ask/agent/{create_agent(owner, [base_code], model_id)}")
    reply = await ask_question(page, LEAVE_QUESTION)
    await expect(reply).to_contain_text("The closest passages")
    await expect(reply.locator(".related mark")).to_have_text(LEAVE_POLICY)


async def test_interrupted_answer_is_kept_after_stop_failure_and_reload(page, owner, provider):
    base_code, _ = create_leave_base(owner)
    agent_code = create_agent(owner, [base_code], provider.register_instance(owner))
    provider.answer = lambda body: LEAVE_QUESTION  # The rewritten follow-up.
    await open_route(page, f"ask/agent/{agent_code}")

    def script_answer(word, interruption):
        text = [f"{word}: leave is twenty-five days [1].\n\n", "Ask ahead.\n\n", "More"]
        provider.answer = lambda body: (
            Reply(text, interruption=interruption) if body.get("stream") else LEAVE_QUESTION
        )

    script_answer("stopped", "hang")
    await page.get_by_role("textbox").fill(LEAVE_QUESTION)
    await page.get_by_role("button", name="Send").dblclick(delay=100)
    reply = page.locator(".reply").last
    await expect(reply).to_contain_text("twenty-five days")
    await expect(reply).to_have_attribute("data-streaming", "true")
    await click_by_name(page, "Stop")
    await expect(reply).to_contain_text(INCOMPLETE_NOTE)
    turns_path = f"{CONVERSATIONS_PATH}/{page.url.rpartition('/')[2]}/turns"
    wait_until(lambda: get_success_json(owner.get(turns_path))["items"])

    script_answer("failed", "drop")
    reply = await ask_question(page, "And again?")
    await expect(reply).to_contain_text("failed: leave")
    await expect(reply.get_by_role("alert")).to_contain_text("The model provider is not responding")

    script_answer("reloaded", "hang")
    await expect(await send_question(page, "Once more?")).to_contain_text("reloaded: leave")
    await page.reload()
    await expect(page.locator(".reply")).to_contain_text(
        ["stopped: leave", "failed: leave", "reloaded: leave"]
    )
    await expect(page.get_by_text(INCOMPLETE_NOTE)).to_have_count(3)


async def test_streaming_answer_keeps_scroll_position_and_opens_citation(page, owner, provider):
    base_code, _ = create_leave_base(owner)
    await open_route(page, f"ask/agent/{create_agent(owner, [base_code], provider.register_instance(owner))}")
    deltas = ["Leave is twenty-five days [1].\n\n", "Ask ahead.\n\n" * 40, *["Ask ahead.\n\n", 0.1] * 1200]
    provider.replies.append(Reply(deltas, interruption="hang"))
    paragraphs, log = (
        (await send_question(page, LEAVE_QUESTION)).locator(".markdown p"),
        page.get_by_role("log"),
    )
    await paragraphs.nth(40).wait_for()
    assert await log.evaluate("(log) => log.scrollTop") > 0
    await log.evaluate("(log) => { log.scrollTop = 0; }")
    await paragraphs.nth(await paragraphs.count() + 3).wait_for()
    assert await log.evaluate("(log) => log.scrollTop") == 0
    await page.get_by_role("button", name="Source 1").click()
    await expect(get_dialog(page)).to_contain_text(LEAVE_POLICY)


async def test_conversations_sort_by_last_use_and_can_be_renamed_and_deleted(page, owner):
    get_success_json(owner.post("/api/me/memories", json={"content": "My favourite drink is green tea."}))
    agent_code = create_agent(owner, [], workflow=[{"type": "recall_memory"}, {"type": "answer"}])
    question = "What is my favourite drink?"
    wait_until(
        lambda: get_success_json(owner.post("/api/me/memories/recall", json={"query": question}))["items"]
    )
    first_id = ask_agent(owner, agent_code, question)["conversationId"]
    ask_agent(owner, agent_code, "A later question")
    await open_route(page, f"ask/agent/{agent_code}/{first_id}")
    titles = page.get_by_role("navigation", name="Conversations").get_by_role("link")
    await expect(titles).to_have_text(["A later question", question])
    await page.locator(".source").first.click()
    await expect(get_dialog(page).get_by_role("blockquote")).to_have_text("My favourite drink is green tea.")
    await close_dialog(page)

    await ask_question(page, "Which tea do I like?")
    await run_conversation_action(page, "Rename")
    await submit_dialog(page, {"Name": "Drinks"})
    await expect(titles).to_have_text(["Drinks", "A later question"])
    await run_conversation_action(page, "Delete")
    await submit_dialog(page)
    await expect(titles).to_have_text(["A later question"])


async def test_failed_summary_can_be_retried_edited_searched_and_deleted(
    page, owner, provider, browser_errors
):
    base_code, _ = create_leave_base(owner)
    agent_code, conversation_id = create_agent(owner, [base_code], provider.register_instance(owner)), None
    provider.answer = lambda body: "Leave is twenty-five days [1]."
    # The last `recent_turns` turns are never summarised, so create one more.
    for _ in range(HistoryLimits().recent_turns + 1):
        conversation_id = ask_agent(owner, agent_code, LEAVE_QUESTION, conversation_id)["conversationId"]
    provider.fault = lambda request: Fault(400)
    assert not owner.post(f"{CONVERSATIONS_PATH}/{conversation_id}/compact").is_success
    provider.fault, provider.answer = lambda request: None, lambda body: "The user asked about holidays."

    await open_route(page, f"ask/agent/{agent_code}/{conversation_id}")
    await run_conversation_action(page, "Summaries")
    await click_by_name(page, "Retry")
    await expect(get_row(page, "holidays")).to_contain_text("Ready")
    await expect(page.get_by_role("alert")).to_have_count(0)

    await run_row_action(get_row(page, "holidays"), "Edit")
    await submit_dialog(page, {"Text": "The customer keeps a tortoise."})
    await expect(get_row(page, "tortoise")).to_contain_text("Ready")
    await fill_fields(get_dialog(page), {"Question": "Which customer keeps a tortoise?"})
    await click_by_name(page, "Search")
    await expect(page.get_by_role("article")).to_contain_text("tortoise")
    await assert_accessible(page, "summaries")

    await run_row_action(get_row(page, "tortoise"), "Revisions")
    await click_by_name(page, "Roll back to this")
    await close_dialog(page)
    await expect(get_row(page, "holidays")).to_contain_text("Ready")
    await run_row_action(get_row(page, "holidays"), "Delete")
    await submit_dialog(page)
    await expect(get_row(page, "holidays")).to_have_count(0)


async def test_source_offers_only_text_when_original_is_withheld(context, owner):
    base_code = create_base(owner)
    file = upload_and_wait(owner, base_code, "leave.pdf", build_pdf([LEAVE_POLICY]))
    edit = {"baseRevision": file["revision"], "text": LEAVE_POLICY.replace("twenty-five", "thirty")}
    get_success_json(owner.put(f"{KB_PATH}/{base_code}/files/{file['id']}/text", json=edit))
    wait_for_file(owner, base_code, file["id"])
    page = await sign_in(context, owner, create_user(owner))
    await open_route(page, f"ask/base/{base_code}")
    await (await ask_question(page, LEAVE_QUESTION)).get_by_role("button", name="Source 1").first.click()
    await click_by_name(page, "Read on")
    await expect(get_dialog(page).locator("p.plain-text")).to_contain_text("thirty days")
    await expect(get_dialog(page).get_by_role("link")).to_have_text(["Open the file"])


async def test_source_offers_no_file_to_user_who_reaches_base_only_through_agent(
    context, browser_errors, owner
):
    base_code = "people"
    get_success_json(owner.post(KB_PATH, json={"code": base_code, "name": "People", **create_project(owner)}))
    upload_and_wait(owner, base_code, "leave.pdf", build_pdf([LEAVE_POLICY]))
    agent_code = create_agent(owner, [base_code])
    page = await sign_in(context, owner, create_user(owner, "VIEWER", create_project(owner)))
    await open_route(page, f"ask/agent/{agent_code}")
    browser_errors.expect_status(404)
    await (await ask_question(page, LEAVE_QUESTION)).get_by_role("button", name="Source 1").first.click()
    await expect(get_dialog(page)).to_contain_text(LEAVE_POLICY)
    await wait_for_page_load(page)
    await expect(get_dialog(page).locator(".dialog-body :is(a, button, img, [role=alert])")).to_have_count(0)


async def test_base_without_chat_model_shows_related_passages(page, owner):
    base_code, _ = create_leave_base(owner)
    await open_route(page, f"ask/base/{base_code}")
    reply = await ask_question(page, "How much severance pay does an employee receive?")
    await expect(reply).to_contain_text("The closest passages")
    await reply.locator(".related").click()
    await expect(get_dialog(page).locator("blockquote")).to_have_text(LEAVE_POLICY)


async def test_partial_answer_is_withheld_after_its_grant_is_revoked(page, owner, provider):
    base_code, _ = create_leave_base(owner, accessMode="FILE_GRANTS")
    grant_id = create_grant(owner, base_code, owner, folder="HR")
    await open_route(page, f"ask/agent/{create_agent(owner, [base_code], provider.register_instance(owner))}")
    deltas = ["Leave is twenty-five days [1].\n\n", "Ask ahead.\n\n", "More"]
    provider.replies.append(Reply(deltas, interruption="drop"))
    reply = await ask_question(page, LEAVE_QUESTION)
    await expect(reply).to_contain_text(INCOMPLETE_NOTE)
    get_success_json(owner.delete(f"{KB_PATH}/{base_code}/grants/{grant_id}"))
    await page.reload()
    await expect(reply).to_have_text("Withheld: you can no longer read one of its sources.")
