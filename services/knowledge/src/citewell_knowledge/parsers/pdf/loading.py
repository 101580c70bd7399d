"""Opens PDF documents and pages, and translates PDFium's errors."""

from contextlib import closing
from pathlib import Path
from typing import Any

import pypdfium2

from citewell_knowledge.parsers.errors import ParseError, create_damaged_file_error


def open_pdf(path: Path, password: str | None) -> Any:
    """Return a `PdfDocument`, which the caller must close."""
    # Try without a password first, because one password may be supplied for an import with unencrypted files.
    for candidate_password in dict.fromkeys((None, password or None)):
        try:
            return pypdfium2.PdfDocument(path, password=candidate_password)
        except pypdfium2.PdfiumError as error:
            if error.err_code == pypdfium2.raw.FPDF_ERR_SECURITY:
                raise ParseError(
                    "FILE_ENCRYPTED", "The PDF is protected by rights management. Upload an unprotected copy."
                ) from None
            if error.err_code != pypdfium2.raw.FPDF_ERR_PASSWORD:
                raise create_damaged_file_error("it is not a valid PDF") from None
    if password:
        raise ParseError(
            "WRONG_PASSWORD", "The PDF's password is incorrect. Upload it with the correct password."
        )
    raise ParseError("PASSWORD_REQUIRED", "The PDF requires a password. Upload it again with its password.")


def load_page(pdf: Any, page_number: int) -> Any:
    """Return the `PdfPage` with the 1-based `page_number`."""
    try:
        return pdf[page_number - 1]
    except pypdfium2.PdfiumError:
        raise create_damaged_file_error(f"page {page_number} cannot be loaded") from None


def flatten_form(pdf: Any, page_number: int, page: Any) -> Any:
    """Return `page`, or close it and return a copy in which the values of form fields are text."""
    if not pdf.get_formtype():
        return page
    # Flattening changes only the copy of the document in memory.
    with closing(page):
        pypdfium2.raw.FPDFPage_Flatten(page.raw, pypdfium2.raw.FLAT_NORMALDISPLAY)
    return load_page(pdf, page_number)
