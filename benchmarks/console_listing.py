"""Measures how long the console takes to render a large file list, and the latency of its API requests.

    python benchmarks/console_listing.py --home DIR [--files 100000] [--rounds 15]

It opens a base with 500 folders and a base with one folder as an admin, and the first as a viewer with grants on
all of its files. One file of each base is imported; the others are renamed copies of its rows, because listing
does not read passages.
"""

import argparse
import asyncio
import secrets
import sys
from pathlib import Path

import httpx
from search_support.row_copies import NESTED_FOLDERS, duplicate_file
from search_support.stack import format_percentiles, import_files, run_stack

from citewell import Client
from citewell_cli.launcher.stack import LocalStack

sys.path.append(str(Path(__file__).parents[1]))
from tests.console.helpers import sign_in
from tests.support.api import KB_PATH, change_settings, get_success_json
from tests.support.chromium import launch_chromium
from tests.support.identities import create_client, create_grant, create_tenant, create_user

# waitForRender() resolves to performance.now() after the first frame with a file row and a folder.
_WAIT_FOR_RENDER_SCRIPT = """
window.waitForRender = () => new Promise(function poll(resolve) {
  const isRendered = document.querySelector("tbody tr") && document.querySelector(".folder-tree li");
  if (isRendered) requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
  else setTimeout(poll, 1, resolve);
});
window.firstRenderTime = waitForRender();
"""
_TIME_CLICK_SCRIPT = """async (code) => {
  const started = performance.now();
  document.querySelector(`a[href="#/bases/${code}"]`).click();
  return (await waitForRender()) - started;
}"""


async def measure_page_rendering(
    owner: httpx.Client, user: httpx.Client | None, code: str, round_count: int
) -> None:
    click_latencies, reload_latencies = [], []
    async with launch_chromium() as browser:
        context = await browser.new_context(locale="en")
        await context.add_init_script(_WAIT_FOR_RENDER_SCRIPT)
        page = await sign_in(context, owner, user)
        for _ in range(round_count):
            await page.get_by_role("banner").get_by_role("link", name="Knowledge bases").click()
            await page.get_by_role("link", name=code).wait_for()
            click_latencies.append(await page.evaluate(_TIME_CLICK_SCRIPT, code))
            await page.get_by_text("files ·").wait_for()
            await page.reload()
            reload_latencies.append(await page.evaluate("firstRenderTime"))
            await page.get_by_text("files ·").wait_for()
    print(f"Knowledge base click until rows and folders render: {format_percentiles(click_latencies)}")
    print(f"Page reload until rows and folders render: {format_percentiles(reload_latencies)}")


def measure_listing(
    title: str, owner: httpx.Client, user: httpx.Client | None, code: str, round_count: int
) -> None:
    """Measure the base `code` as `user`, or as `owner` if `user` is None."""
    client, base_path = user or owner, f"{KB_PATH}/{code}"
    print(f"{title}: {get_success_json(client.get(f'{base_path}/file-counts'))['files']} files")
    for path in ("files", "file-counts", "folders"):
        responses = (client.get(f"{base_path}/{path}").raise_for_status() for _ in range(round_count))
        latencies = [response.elapsed.total_seconds() * 1000 for response in responses]
        print(f"GET {path}: {format_percentiles(latencies)}")
    asyncio.run(measure_page_rendering(owner, user, code, round_count))


def create_large_base(stack: LocalStack, admin: httpx.Client, file_count: int, folder: str) -> str:
    code = f"listing-{secrets.token_hex(3)}"
    with Client(stack.url, admin.token) as client:
        import_files(client, code, [("0/first.txt", b"The first of many files.")])
    file_id = get_success_json(admin.get(f"{KB_PATH}/{code}/files"))["items"][0]["id"]
    duplicate_file(stack.database_urls["knowledge"], file_id, file_count, folder)
    return code


def create_viewer(admin: httpx.Client, code: str) -> httpx.Client:
    """Create a viewer with a grant on each top-level folder of the base `code`."""
    change_settings(admin, code, accessMode="FILE_GRANTS")
    viewer = create_user(admin)
    for folder in get_success_json(admin.get(f"{KB_PATH}/{code}/folders"))["items"]:
        create_grant(admin, code, viewer, folder=folder["path"])
    return viewer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--home", type=Path, required=True, help="home directory of the stack to start")
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    with run_stack(arguments.home) as stack:
        admin = create_tenant(create_client(stack.url, stack.api_key))
        nested_code = create_large_base(stack, admin, arguments.files, NESTED_FOLDERS)
        flat_code = create_large_base(stack, admin, arguments.files, "0")
        measure_listing("Admin, 500 folders", admin, None, nested_code, arguments.rounds)
        measure_listing("Admin, one folder", admin, None, flat_code, arguments.rounds)
        measure_listing(
            "Viewer with grants", admin, create_viewer(admin, nested_code), nested_code, arguments.rounds
        )


if __name__ == "__main__":
    main()
