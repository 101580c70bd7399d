"""The supported file formats and their parsers.

Each loader imports its parser when it is called. The API process therefore imports no parser library, and a
sandbox child imports only the libraries of the formats that it parses.
"""

from collections.abc import Callable
from typing import NamedTuple

from citewell_contracts.file_import.formats import EXTENSIONS_BY_FORMAT
from citewell_knowledge.parsers.base import ContainerParser, Parser

ParserLoader = Callable[[], Parser | ContainerParser]


class FileFormat(NamedTuple):
    media_type: str
    extensions: list[str]
    # The value that `signatures.detect_content_type` returns for a file in this format.
    content_type: str
    requires_libreoffice: bool
    load_parser: ParserLoader


# The keys are those of `EXTENSIONS_BY_FORMAT`.
FORMATS: dict[str, FileFormat] = {}

_OOXML_TYPE_PREFIX = "application/vnd.openxmlformats-officedocument."
_ODF_TYPE_PREFIX = "application/vnd.oasis.opendocument."


def _register_format(
    media_type: str, name: str, *, content_type: str, requires_libreoffice: bool = False
) -> Callable[[ParserLoader], ParserLoader]:
    def register_loader(loader: ParserLoader) -> ParserLoader:
        FORMATS[name] = FileFormat(
            media_type, EXTENSIONS_BY_FORMAT[name], content_type, requires_libreoffice, loader
        )
        return loader

    return register_loader


@_register_format("application/pdf", "pdf", content_type="pdf")
def _load_pdf_parser() -> Parser:
    from citewell_knowledge.parsers.pdf.parser import parse_pdf

    return parse_pdf


@_register_format(_OOXML_TYPE_PREFIX + "wordprocessingml.document", "docx", content_type="docx")
def _load_docx_parser() -> Parser:
    from citewell_knowledge.parsers.office.ooxml import parse_docx

    return parse_docx


@_register_format(_OOXML_TYPE_PREFIX + "presentationml.presentation", "pptx", content_type="pptx")
def _load_pptx_parser() -> Parser:
    from citewell_knowledge.parsers.office.ooxml import parse_pptx

    return parse_pptx


@_register_format(_OOXML_TYPE_PREFIX + "spreadsheetml.sheet", "xlsx", content_type="xlsx")
def _load_xlsx_parser() -> Parser:
    from citewell_knowledge.parsers.sheets.xlsx import parse_xlsx

    return parse_xlsx


@_register_format(_ODF_TYPE_PREFIX + "text", "odt", content_type="odt")
def _load_odt_parser() -> Parser:
    from citewell_knowledge.parsers.office.opendocument import parse_odt

    return parse_odt


@_register_format(_ODF_TYPE_PREFIX + "presentation", "odp", content_type="odp")
def _load_odp_parser() -> Parser:
    from citewell_knowledge.parsers.office.opendocument import parse_odp

    return parse_odp


@_register_format(_ODF_TYPE_PREFIX + "spreadsheet", "ods", content_type="ods")
def _load_ods_parser() -> Parser:
    from citewell_knowledge.parsers.sheets.ods import parse_ods

    return parse_ods


@_register_format("application/vnd.ms-excel", "xls", content_type="ole")
def _load_xls_parser() -> Parser:
    from citewell_knowledge.parsers.sheets.xls import parse_xls

    return parse_xls


@_register_format("application/msword", "doc", content_type="ole", requires_libreoffice=True)
def _load_doc_parser() -> Parser:
    from citewell_knowledge.parsers.office.legacy import parse_doc

    return parse_doc


@_register_format("application/vnd.ms-powerpoint", "ppt", content_type="ole", requires_libreoffice=True)
def _load_ppt_parser() -> Parser:
    from citewell_knowledge.parsers.office.legacy import parse_ppt

    return parse_ppt


@_register_format("application/rtf", "rtf", content_type="rtf", requires_libreoffice=True)
def _load_rtf_parser() -> Parser:
    from citewell_knowledge.parsers.office.legacy import parse_rtf

    return parse_rtf


@_register_format("text/csv", "csv", content_type="text")
def _load_csv_parser() -> Parser:
    from citewell_knowledge.parsers.sheets.delimited import parse_csv

    return parse_csv


@_register_format("text/tab-separated-values", "tsv", content_type="text")
def _load_tsv_parser() -> Parser:
    from citewell_knowledge.parsers.sheets.delimited import parse_tsv

    return parse_tsv


@_register_format("text/html", "html", content_type="text")
def _load_html_parser() -> Parser:
    from citewell_knowledge.parsers.web.html import parse_html

    return parse_html


@_register_format("text/markdown", "md", content_type="text")
def _load_markdown_parser() -> Parser:
    from citewell_knowledge.parsers.markdown import parse_markdown

    return parse_markdown


@_register_format("text/plain", "txt", content_type="text")
def _load_plain_text_parser() -> Parser:
    from citewell_knowledge.parsers.plain_text import parse_plain_text

    return parse_plain_text


@_register_format("application/json", "json", content_type="text")
def _load_json_parser() -> Parser:
    from citewell_knowledge.parsers.json_records import parse_json

    return parse_json


@_register_format("application/jsonl", "jsonl", content_type="text")
def _load_json_lines_parser() -> Parser:
    from citewell_knowledge.parsers.json_records import parse_json_lines

    return parse_json_lines


@_register_format("application/x-mimearchive", "mhtml", content_type="text")
def _load_mhtml_parser() -> Parser:
    from citewell_knowledge.parsers.web.mhtml import parse_mhtml

    return parse_mhtml


@_register_format("application/epub+zip", "epub", content_type="epub")
def _load_epub_parser() -> Parser:
    from citewell_knowledge.parsers.web.epub import parse_epub

    return parse_epub


@_register_format("text/xml", "xml", content_type="text")
def _load_xml_parser() -> Parser:
    from citewell_knowledge.parsers.structured.xml_records import parse_xml

    return parse_xml


@_register_format("text/yaml", "yaml", content_type="text")
def _load_yaml_parser() -> Parser:
    from citewell_knowledge.parsers.structured.yaml_records import parse_yaml

    return parse_yaml


@_register_format("text/x-toml", "toml", content_type="text")
def _load_toml_parser() -> Parser:
    from citewell_knowledge.parsers.structured.toml_records import parse_toml

    return parse_toml


@_register_format("message/rfc822", "eml", content_type="text")
def _load_eml_parser() -> ContainerParser:
    from citewell_knowledge.parsers.mail.internet import parse_eml

    return ContainerParser(parse_eml)


@_register_format("application/vnd.ms-outlook", "msg", content_type="ole")
def _load_msg_parser() -> ContainerParser:
    from citewell_knowledge.parsers.mail.outlook import parse_msg

    return ContainerParser(parse_msg)


@_register_format("application/mbox", "mbox", content_type="text")
def _load_mbox_parser() -> ContainerParser:
    from citewell_knowledge.parsers.mail.internet import parse_mbox

    return ContainerParser(parse_mbox)


@_register_format("text/x-subrip", "srt", content_type="text")
@_register_format("text/vtt", "vtt", content_type="text")
def _load_subtitle_parser() -> Parser:
    from citewell_knowledge.parsers.subtitles import parse_subtitles

    return parse_subtitles


@_register_format("application/x-ipynb+json", "ipynb", content_type="text")
def _load_notebook_parser() -> Parser:
    from citewell_knowledge.parsers.notebooks import parse_notebook

    return parse_notebook


@_register_format("text/x-source-code", "code", content_type="text")
def _load_source_code_parser() -> Parser:
    from citewell_knowledge.parsers.source_code import parse_source_code

    return parse_source_code


@_register_format("image/bmp", "bmp", content_type="bmp")
@_register_format("image/webp", "webp", content_type="webp")
@_register_format("image/tiff", "tiff", content_type="tiff")
@_register_format("image/jpeg", "jpg", content_type="jpg")
@_register_format("image/png", "png", content_type="png")
def _load_image_parser() -> Parser:
    from citewell_knowledge.parsers.images import parse_image

    return parse_image
