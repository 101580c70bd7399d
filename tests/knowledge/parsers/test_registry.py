"""Parser libraries are imported lazily. Each test inspects `sys.modules` in a new interpreter."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

PARSER_LIBRARIES = {
    "PIL",
    "chardet",
    "docling",
    "docling_core",
    "lxml",
    "markdown_it",
    "olefile",
    "openpyxl",
    "pypdfium2",
    "rapidocr",
    "webvtt",
    "xlrd",
}


def list_imported_libraries(script):
    output = subprocess.check_output(
        [sys.executable, "-c", f"{script}\nimport sys; print(*sys.modules)"], text=True
    )
    return PARSER_LIBRARIES.intersection(output.split())


def test_service_imports_no_parser_library():
    script = "from citewell_knowledge.app import SERVICE; SERVICE.load_routers(); SERVICE.load_job_routers()"
    assert list_imported_libraries(script) == set()


@pytest.mark.parametrize(("format_name", "expected"), [("txt", {"chardet"}), ("pdf", {"PIL", "pypdfium2"})])
def test_child_imports_only_libraries_of_loaded_parser(format_name, expected):
    script = (
        "import citewell_knowledge.parsers.child_main\n"
        "from citewell_knowledge.parsers.registry import FORMATS\n"
        f"FORMATS[{format_name!r}].load_parser()"
    )
    assert list_imported_libraries(script) == expected
