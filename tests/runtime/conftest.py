import pytest

from tests.support.api import create_base, upload_file, wait_for_file

HANDBOOK = {
    "leave.md": "# Annual leave\n\nEmployees get 25 days of annual leave each year. Unused leave expires on "
    "31 March. Requests go to the team lead.",
    "carry-over.md": "# Leave for part-time staff\n\nPart-time employees get annual leave days in proportion "
    "to their hours each year.",
    "差旅.md": "# 差旅制度\n\n员工出差须提前三天申请。出差住宿费每晚不得超过 480 元。发票须在十日内提交。",
}


@pytest.fixture(scope="session")
def handbook(admin):
    """The code of a shared knowledge base, which tests must not modify."""
    code = create_base(admin)
    for file in [upload_file(admin, code, name, text) for name, text in HANDBOOK.items()]:
        wait_for_file(admin, code, file["id"])
    return code


@pytest.fixture
def chat_model_id(admin, provider):
    return provider.register_instance(admin, "CHAT", maxRetries=0)
