"""Parses ODT and ODP."""

from functools import partial
from pathlib import Path
from typing import Any

from docling.backend.opendocument_backend import OdpDocumentBackend, OdtDocumentBackend
from docling.datamodel.base_models import InputFormat

from citewell_knowledge.parsers.document import Document
from citewell_knowledge.parsers.office.backends import convert_document, open_backend
from citewell_knowledge.parsers.office.opendocument_markup import rewrite_opendocument
from citewell_knowledge.parsers.options import ParseOptions


class _PresentationBackend(OdpDocumentBackend):
    # Docling would otherwise use a slide's internal name, such as `page3`, as its title.
    @staticmethod
    def _slide_has_visible_title(page: Any) -> bool:
        return True


def parse_odt(path: Path, options: ParseOptions) -> Document:
    backend = open_backend(path, InputFormat.ODT, OdtDocumentBackend)
    return _convert_opendocument(backend, options, is_presentation=False)


def parse_odp(path: Path, options: ParseOptions) -> Document:
    backend = open_backend(path, InputFormat.ODP, _PresentationBackend)
    return _convert_opendocument(backend, options, is_presentation=True)


def _convert_opendocument(backend: Any, options: ParseOptions, *, is_presentation: bool) -> Document:
    meta = backend.odf_obj.meta
    properties = {
        "title": meta.title,
        "author": meta.initial_creator,
        "subject": meta.subject,
        "keywords": [keyword.text for keyword in meta.get_elements("//meta:keyword")],
        **{
            field.get_attribute("meta:name"): field.text for field in meta.get_elements("//meta:user-defined")
        },
    }
    rewrite_markup = partial(rewrite_opendocument, backend.odf_obj)
    return convert_document(backend, rewrite_markup, properties, options, is_presentation=is_presentation)
