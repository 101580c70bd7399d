"""Small knowledge bases and result accessors for search tests."""

from tests.support.api import KB_PATH, create_base, get_success_json
from tests.support.waiting import wait_until

HANDBOOK = {
    "HR/leave.md": "# Leave\n\nEmployees receive twenty days of paid annual leave each calendar year. "
    "Unused days carry over until the end of March.",
    "HR/remote.md": "# Remote work\n\nStaff may work from home three days a week with their manager's approval.",
    "IT/security.md": "# Security\n\nPasswords must be at least fourteen characters long. "
    "Report a lost laptop to the help desk immediately.",
    "IT/backup.txt": "服务器每周日凌晨两点进行备份，备份文件保留九十天。",
}


def upload_files(client, code, files, **fields):
    """Upload `{name: text}` in one request, wait until all are indexed, and return `{name: id}`."""
    parts = [("file", (name, text.encode())) for name, text in files.items()]
    outcomes = get_success_json(client.post(f"{KB_PATH}/{code}/file-batches", files=parts, data=fields))[
        "items"
    ]
    wait_until(
        lambda: not get_success_json(client.get(f"{KB_PATH}/{code}/file-counts"))["pending"], timeout=240
    )
    assert not get_success_json(client.get(f"{KB_PATH}/{code}/file-counts"))["failed"]
    return {outcome["name"]: outcome["file"]["id"] for outcome in outcomes}


def create_base_with_files(client, files=HANDBOOK, **settings):
    code = create_base(client, **settings)
    return code, upload_files(client, code, files)


def post_search(client, code, query, **options):
    return client.post("/ai/knowledge/search", json={"bases": [code], "query": query, **options})


def get_file_names(result):
    return [hit["fileName"] for hit in result["hits"]]


def get_lane_states(result):
    return {name: lane["state"] for name, lane in result["lanes"].items()}
