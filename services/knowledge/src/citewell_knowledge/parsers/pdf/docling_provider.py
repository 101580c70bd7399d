"""The `docling` PDF provider, which runs Docling's layout models in this process or on a docling-serve server."""

import io
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import httpx
import pypdfium2.raw
from docling_core.types.doc.document import DoclingDocument

from citewell_knowledge.parsers.builder import DocumentBuilder
from citewell_knowledge.parsers.document import Document, Metadata
from citewell_knowledge.parsers.errors import ParseError
from citewell_knowledge.parsers.office.docling_tree import DoclingTreeWalker
from citewell_knowledge.parsers.options import ParseOptions
from citewell_knowledge.parsers.pdf.loading import open_pdf

_SERVER_TIMEOUT_SECONDS = 590


def parse_with_docling(
    path: Path, options: ParseOptions, metadata: Metadata, ocr_pages: list[int]
) -> Document:
    content = _decrypt_pdf(path, options.password) if options.password else path.read_bytes()
    if options.docling_url:
        document = _convert_on_server(
            options.docling_url, options.docling_api_key, content, use_ocr=bool(ocr_pages)
        )
    else:
        document = _convert_in_process(content, use_ocr=bool(ocr_pages))
    if len(document.pages) != metadata.page_count:
        raise _create_provider_error(f"it returned {len(document.pages)} of {metadata.page_count} pages")
    builder = DocumentBuilder()
    DoclingTreeWalker(builder, document, locator_field="pages").add_blocks()
    return builder.build_document("docling", metadata, ocr_pages)


def _decrypt_pdf(path: Path, password: str) -> bytes:
    output = io.BytesIO()
    with closing(open_pdf(path, password)) as pdf:
        pdf.save(output, flags=pypdfium2.raw.FPDF_REMOVE_SECURITY)
    return output.getvalue()


def _create_provider_error(reason: str) -> ParseError:
    return ParseError(
        "PROVIDER_FAILED", f"Docling did not parse the whole PDF: {reason}. Retry, or select pdfium."
    )


def _convert_on_server(url: str, api_key: str | None, content: bytes, *, use_ocr: bool) -> DoclingDocument:
    try:
        response = httpx.post(
            url.rstrip("/") + "/v1/convert/file",
            files={"files": ("file.pdf", content, "application/pdf")},
            data={"to_formats": "json", "do_ocr": use_ocr, "image_export_mode": "placeholder"},
            headers={"X-Api-Key": api_key} if api_key else None,
            timeout=httpx.Timeout(_SERVER_TIMEOUT_SECONDS, connect=10),
        )
    except httpx.HTTPError as error:
        detail = (
            f"docling-serve did not respond ({type(error).__name__}). Check that it is running, and retry."
        )
        raise ParseError("PROVIDER_UNAVAILABLE", detail) from None
    if not response.is_success:
        code = "PROVIDER_UNAVAILABLE" if response.status_code in (429, 502, 503, 504) else "PROVIDER_FAILED"
        raise ParseError(
            code, f"docling-serve returned HTTP {response.status_code}. Check its URL, API key and log."
        )
    try:
        body = response.json()
        if body["status"] != "success":
            raise _create_provider_error(f"its status is {body['status']!s:.40}")
        return DoclingDocument.model_validate(body["document"]["json_content"])
    except (ValueError, KeyError, TypeError):
        raise _create_provider_error("its response is not a Docling document") from None


def _convert_in_process(content: bytes, *, use_ocr: bool) -> DoclingDocument:
    if not find_spec("docling_ibm_models"):
        raise ParseError(
            "PARSER_UNAVAILABLE",
            "The knowledge base's pdfProvider is docling, which is not installed. "
            "Install Citewell's `docling` extra, set CITEWELL_DOCLING_URL, or select pdfium.",
        )
    from docling.datamodel.base_models import ConversionStatus, InputFormat
    from docling.datamodel.pipeline_options import PdfPipelineOptions
    from docling.document_converter import DocumentConverter, PdfFormatOption
    from docling_core.types.io import DocumentStream

    format_option = PdfFormatOption(pipeline_options=PdfPipelineOptions(do_ocr=use_ocr))
    try:
        converter = DocumentConverter(format_options={InputFormat.PDF: format_option})
        result = converter.convert(DocumentStream(name="file.pdf", stream=io.BytesIO(content)))
    except Exception as error:
        raise _create_provider_error(f"it raised {type(error).__name__}") from error
    if result.status != ConversionStatus.SUCCESS:
        raise _create_provider_error(f"its status is {result.status.value}")
    return result.document
