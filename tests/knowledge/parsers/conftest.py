"""Fixtures that parse file content in the test process."""

import pytest

from citewell_knowledge.parsers.dispatch import parse_file
from citewell_knowledge.parsers.errors import ParseError
from citewell_knowledge.parsers.options import ParseOptions


@pytest.fixture
def write_file(tmp_path):
    """Write content to a path without an extension, as the object store does, and return the path."""

    def write_content(content):
        path = tmp_path / f"object-{len(list(tmp_path.iterdir()))}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_content


@pytest.fixture
def parse_content(write_file):
    return lambda file_name, content, **options: parse_file(
        write_file(content), file_name, ParseOptions(**options)
    )


@pytest.fixture
def capture_error(parse_content):
    """Parse content that must be rejected, and return the `ParseError`."""

    def capture_parse_error(file_name, content, **options):
        with pytest.raises(ParseError) as error_info:
            parse_content(file_name, content, **options)
        return error_info.value

    return capture_parse_error
