"""The contract that every registered parser must satisfy. A new format needs an entry in `samples.py`."""

import random

import pytest

from citewell_contracts.file_import.formats import EXTENSIONS_BY_FORMAT
from citewell_knowledge.parsers.detection import check_file, check_file_name
from citewell_knowledge.parsers.dispatch import parse_file
from citewell_knowledge.parsers.document import Document
from citewell_knowledge.parsers.options import ParseOptions
from citewell_knowledge.parsers.registry import FORMATS
from tests.knowledge.parsers.samples import SAMPLES

# A closing brace is excluded, because it would complete a valid RTF document.
RANDOM_BYTES = random.Random(1).randbytes(4000).replace(b"}", b"")
# The error codes for content that has the right extension but cannot be parsed.
DAMAGED_FILE_CODES = {"FILE_DAMAGED", "TYPE_MISMATCH", "CONVERSION_FAILED"}


def get_file_name(format_name):
    return f"a.{FORMATS[format_name].extensions[0]}"


def create_format_parameter(format_name):
    is_slow = format_name in SAMPLES and SAMPLES[format_name].is_slow
    return pytest.param(format_name, marks=[pytest.mark.slow] if is_slow else [])


@pytest.fixture(scope="module", params=list(map(create_format_parameter, FORMATS)))
def format_name(request):
    return request.param


@pytest.fixture(scope="module")
def sample_path(format_name, tmp_path_factory):
    path = tmp_path_factory.mktemp("sample") / "object"
    path.write_bytes(SAMPLES[format_name].build_content())
    return path


@pytest.fixture(scope="module")
def document(format_name, sample_path):
    return parse_file(sample_path, get_file_name(format_name), ParseOptions())


def test_every_registered_format_has_a_sample():
    assert SAMPLES.keys() == FORMATS.keys() == EXTENSIONS_BY_FORMAT.keys()


def test_every_extension_selects_its_format(format_name, sample_path):
    file_format = FORMATS[format_name]
    for extension in file_format.extensions:
        assert check_file_name(f"a.{extension}") == file_format.media_type
        assert check_file(f"a.{extension}", sample_path) == file_format.media_type


def test_parser_extracts_expected_text_with_its_locator(format_name, document):
    sample = SAMPLES[format_name]
    locators = [block.locator.model_dump() for block in document.blocks if block.text == sample.expected_text]
    assert locators == [sample.expected_locator]


def test_parser_returns_nonblank_blocks_with_valid_locators(document):
    assert document.blocks and document.provider
    for block in document.blocks:
        locator = block.locator
        ranges = list(
            filter(None, (locator.pages, locator.slides, locator.rows, locator.paragraphs, locator.lines))
        )
        assert block.text.strip()
        assert ranges and all(1 <= first <= last for first, last in ranges)
        if locator.pages:
            assert locator.pages[1] <= document.metadata.page_count


def test_artifact_round_trip_preserves_document(document):
    assert Document.from_bytes(document.to_bytes()) == document


def test_empty_file_is_rejected(format_name, capture_error):
    assert capture_error(get_file_name(format_name), b"").code == "EMPTY_FILE"


def test_corrupt_content_is_rejected_without_path_in_detail(
    format_name, sample_path, capture_error, tmp_path
):
    # The first 12 bytes contain the signature of a binary format, so that the content reaches its parser.
    error = capture_error(get_file_name(format_name), sample_path.read_bytes()[:12] + RANDOM_BYTES)
    assert error.code in DAMAGED_FILE_CODES
    assert str(tmp_path) not in error.detail


def test_truncated_or_blank_content_is_rejected(format_name, sample_path, capture_error):
    if FORMATS[format_name].content_type == "text":
        # Truncated text is usually still valid.
        assert capture_error(get_file_name(format_name), " \n\n").code in {"NO_TEXT", "INVALID_JSON"}
    else:
        content = sample_path.read_bytes()
        assert (
            capture_error(get_file_name(format_name), content[: len(content) // 3]).code in DAMAGED_FILE_CODES
        )
