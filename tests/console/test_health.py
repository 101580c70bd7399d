"""The console's health screen."""

from playwright.async_api import expect

from tests.console.helpers import click_by_name, get_row, get_section, open_route
from tests.support.api import create_base
from tests.support.failures import cause_failures, clear_memory_failure


async def test_health_refreshes_by_itself_and_reports_failures_and_outages(stack, page, owner, provider):
    await open_route(page, "health")
    failures, jobs = get_section(page, "Needs attention"), get_section(page, "Background jobs")
    await expect(failures).to_contain_text("No file, connector, catalog sync or memory delivery has failed.")

    base_code = create_base(owner, name="Handbook")
    cause_failures(stack, owner, provider, base_code)
    for text in ("1 file failed", "the connector Share", "catalog models.dev", "1 memory could not"):
        await expect(get_row(failures, text)).to_be_visible()
    await expect(get_row(failures, "1 file failed")).to_contain_text("Handbook")
    clear_memory_failure(stack, owner)

    with stack.kill_temporarily("runtime"):
        await expect(get_row(get_section(page, "Services"), "Runtime")).to_contain_text("Down")
        await expect(jobs).to_contain_text("their jobs are unknown: Runtime")
        await expect(jobs).not_to_contain_text("No job is waiting")
    await click_by_name(get_row(failures, "1 file failed"), "Open")
    await expect(get_row(page, "broken.pdf")).to_be_visible()
