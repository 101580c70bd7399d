"""Parses DOCX and PPTX."""

from functools import partial
from pathlib import Path
from typing import Any

from docling.backend.mspowerpoint_backend import MsPowerpointDocumentBackend
from docling.backend.msword_backend import MsWordDocumentBackend
from docling.datamodel.base_models import InputFormat
from docx.opc.constants import RELATIONSHIP_TYPE
from lxml import etree

from citewell_knowledge.parsers import limits
from citewell_knowledge.parsers.document import Document
from citewell_knowledge.parsers.office.backends import convert_document, open_backend
from citewell_knowledge.parsers.office.drawingml import append_value_axis_titles
from citewell_knowledge.parsers.office.slide_markup import rewrite_presentation
from citewell_knowledge.parsers.office.word_markup import rewrite_word_document
from citewell_knowledge.parsers.options import ParseOptions


# These overrides skip images, which `Placeholders` reads. Docling would decode and re-encode each one.
class _WordBackend(MsWordDocumentBackend):
    def _get_image_from_relationship(self, *args: Any, **kwargs: Any) -> None:
        return None

    def _handle_drawingml(self, *args: Any, **kwargs: Any) -> None:
        return None

    def _chart_title_text(self, chart_root: Any) -> str:
        return append_value_axis_titles(super()._chart_title_text(chart_root), chart_root)


class _PowerPointBackend(MsPowerpointDocumentBackend):
    def _handle_pictures(self, *args: Any, **kwargs: Any) -> None:
        return None

    def _decode_picture(self, *args: Any, **kwargs: Any) -> None:
        return None

    @staticmethod
    def _chart_title_text(chart: Any) -> str:
        return append_value_axis_titles(MsPowerpointDocumentBackend._chart_title_text(chart), chart.element)


def parse_docx(path: Path, options: ParseOptions) -> Document:
    backend = open_backend(path, InputFormat.DOCX, _WordBackend)
    # Check the block count first, because converting a file that exceeds the limit would take minutes.
    limits.BLOCK_LIMIT.check_value(
        backend.docx_obj.element.body.xpath(
            "count(w:p[normalize-space()]) + count(w:tbl/w:tr[normalize-space()])"
        )
    )
    document = backend.docx_obj
    properties = _read_properties(document.core_properties, document.part.package.rels)
    return convert_document(backend, partial(rewrite_word_document, document), properties, options)


def parse_pptx(path: Path, options: ParseOptions) -> Document:
    backend = open_backend(path, InputFormat.PPTX, _PowerPointBackend)
    presentation = backend.pptx_obj
    properties = _read_properties(presentation.core_properties, presentation.part.package._rels)
    rewrite_markup = partial(rewrite_presentation, presentation)
    return convert_document(backend, rewrite_markup, properties, options, is_presentation=True)


def _read_properties(core_properties: Any, package_relationships: Any) -> dict[str, object]:
    names = ("title", "author", "subject", "keywords", "category")
    properties = {name: getattr(core_properties, name) for name in names}
    properties["status"] = core_properties.content_status
    for relationship in package_relationships.values():
        if relationship.reltype == RELATIONSHIP_TYPE.CUSTOM_PROPERTIES:
            parser = etree.XMLParser(resolve_entities=False, recover=True)
            root = etree.fromstring(relationship.target_part.blob or b"<empty/>", parser)
            for element in () if root is None else root.iterfind("*[@name]"):
                properties[element.get("name")] = element.findtext("*")
    return properties
