"""Parses EPUB books, chapter by chapter in reading order."""

import posixpath
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from zipfile import ZipFile

from lxml import etree

from citewell_knowledge.parsers.builder import DocumentBuilder
from citewell_knowledge.parsers.document import Document
from citewell_knowledge.parsers.errors import ParseError
from citewell_knowledge.parsers.mime import decode_text
from citewell_knowledge.parsers.options import ParseOptions
from citewell_knowledge.parsers.pictures import PictureReader
from citewell_knowledge.parsers.properties import build_metadata
from citewell_knowledge.parsers.web.html import extract_main_content, load_page
from citewell_knowledge.parsers.web.walker import HtmlWalker

_ENCRYPTION_ENTRY = "META-INF/encryption.xml"
# Maps a metadata key to its Dublin Core element.
_PROPERTY_ELEMENTS = {
    "title": "title",
    "author": "creator",
    "date": "date",
    "publisher": "publisher",
    "language": "language",
    "subject": "subject",
}


def parse_epub(path: Path, options: ParseOptions) -> Document:
    builder = DocumentBuilder(number_paragraphs=True)
    picture_reader = PictureReader(builder, options)
    with ZipFile(path) as archive:
        entry_names = set(archive.namelist())
        package_name = _load_xml(archive, "META-INF/container.xml").find(".//{*}rootfile").get("full-path")
        package = _load_xml(archive, package_name)
        manifest = {item.get("id"): item.get("href", "") for item in package.iterfind("{*}manifest/{*}item")}
        chapter_names = dict.fromkeys(
            _resolve_reference(package_name, manifest.get(reference.get("idref"), ""))
            for reference in package.iterfind("{*}spine/{*}itemref")
        )
        if _ENCRYPTION_ENTRY in entry_names:
            references = _load_xml(archive, _ENCRYPTION_ENTRY).iterfind(".//{*}CipherReference")
            # Books without DRM use this file too, for obfuscated fonts.
            if any(unquote(reference.get("URI", "")) in chapter_names for reference in references):
                raise ParseError("FILE_ENCRYPTED", "The book is protected by DRM. Upload a copy without it.")

        def add_picture(chapter_name: str, source: str) -> None:
            name = _resolve_reference(chapter_name, source)
            if name in entry_names and not name.endswith(".svg"):
                picture_reader.add_picture(archive.read(name), {})
            picture_reader.add_data_url(source)

        for name in chapter_names:
            if name not in entry_names:
                builder.add_warning("FILE_DAMAGED", "A chapter is missing from the book's archive.", {})
                continue
            page = load_page(decode_text(archive.read(name), "utf-8"))
            # A link to another chapter has no meaning outside the archive.
            for link in page.xpath("//a[@href and not(contains(@href, ':'))]"):
                del link.attrib["href"]
            walker = HtmlWalker(builder, {}, image_handler=partial(add_picture, name))
            walker.add_blocks(extract_main_content(page))
    properties = {
        key: [element.text for element in package.iterfind(f"{{*}}metadata//{{*}}{tag}")]
        for key, tag in _PROPERTY_ELEMENTS.items()
    }
    return builder.build_document("html", build_metadata(properties))


def _load_xml(archive: ZipFile, name: str) -> Any:
    return etree.fromstring(archive.read(name), etree.XMLParser(resolve_entities=False))


def _resolve_reference(entry_name: str, reference: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(entry_name), unquote(reference)))
