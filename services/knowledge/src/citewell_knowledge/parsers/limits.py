"""The size limits above which a file is rejected."""

from dataclasses import dataclass

from citewell_knowledge.parsers.errors import ParseError

MB = 1024 * 1024


@dataclass(frozen=True)
class Limit:
    maximum: int
    error_code: str
    unit: str

    def check_value(self, value: float) -> None:
        if value > self.maximum:
            raise self.create_error()

    def create_error(self) -> ParseError:
        return ParseError(
            self.error_code,
            f"The file exceeds the limit of {self.maximum:,} {self.unit}. Split it into smaller files.",
        )


FILE_MEGABYTES = Limit(200, "FILE_TOO_LARGE", "MB")
UNPACKED_MEGABYTES = Limit(1024, "UNPACKED_TOO_LARGE", "MB after decompression")
ARCHIVE_ENTRIES = Limit(20_000, "UNPACKED_TOO_LARGE", "archive entries")
PAGE_LIMIT = Limit(10_000, "TOO_MANY_PAGES", "pages")
CELL_LIMIT = Limit(5_000_000, "TOO_MANY_CELLS", "table cells")
BLOCK_LIMIT = Limit(600_000, "TOO_MUCH_TEXT", "paragraphs and rows")
LINE_LIMIT = Limit(2_000_000, "TOO_MUCH_TEXT", "lines")
CHARACTER_LIMIT = Limit(100_000_000, "TOO_MUCH_TEXT", "characters of text")
NESTING_LIMIT = Limit(200, "NESTED_TOO_DEEPLY", "levels of nesting")
ATTACHMENT_DEPTH = Limit(5, "NESTED_TOO_DEEPLY", "levels of attached files")
PIXEL_LIMIT = Limit(150_000_000, "IMAGE_TOO_LARGE", "pixels per image")
