"""The exceptions that parsers raise."""


class ParseError(Exception):
    """The file cannot be parsed. `code` is stable; `detail` gives a remedy and contains no path."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.code}: {self.detail}"


class OcrRequired(Exception):
    """The file has scanned pages, and the `defer_ocr` option is set."""


def create_damaged_file_error(reason: str) -> ParseError:
    return ParseError(
        "FILE_DAMAGED", f"The file is damaged: {reason}. Save it again and upload the new copy."
    )
