"""Extracts the pictures, text boxes, SmartArt and chart titles that float above an XLSX sheet."""

from collections.abc import Iterator
from typing import Any
from zipfile import ZipFile

from lxml import etree
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.xml.constants import DRAWING_NS, REL_NS, SHEET_DRAWING_NS

from citewell_knowledge.parsers.builder import DocumentBuilder, LocatorFields, format_list_marker
from citewell_knowledge.parsers.inline import Run, join_runs
from citewell_knowledge.parsers.office import drawingml
from citewell_knowledge.parsers.options import ParseOptions
from citewell_knowledge.parsers.pictures import PictureReader
from citewell_knowledge.parsers.sheets.sheet import create_run

_WORKBOOK_PART = "xl/workbook.xml"


def read_relationships(archive: ZipFile, part_name: str) -> dict[str, Any]:
    """Return the relationships of the part `part_name` by id."""
    path = get_rels_path(part_name)
    return {item.Id: item for item in get_dependents(archive, path)} if path in archive.NameToInfo else {}


class DrawingReader:
    def __init__(
        self, builder: DocumentBuilder, options: ParseOptions, archive: ZipFile, sheet_names: set[str]
    ) -> None:
        """`sheet_names` are the sheets whose cells are extracted."""
        self._builder, self._archive, self._sheet_names = builder, archive, sheet_names
        self._picture_reader = PictureReader(builder, options)

    def add_drawings(self, sheet_part_name: str, sheet_name: str) -> None:
        """Add the text of each object on a sheet, at the row where it is anchored."""
        for drawing in read_relationships(self._archive, sheet_part_name).values():
            if drawing.Type.endswith("/drawing") and drawing.target in self._archive.NameToInfo:
                part_names = self._read_part_names(drawing.target)
                for anchor in self._load_part(drawing.target):
                    row = int(anchor.findtext(f".//{{{SHEET_DRAWING_NS}}}row") or 0) + 1
                    self._add_anchor(anchor, part_names, {"sheet": sheet_name, "rows": (row, row)})

    def add_chart_sheets(self) -> None:
        part_names = self._read_part_names(_WORKBOOK_PART)
        for sheet in self._load_part(_WORKBOOK_PART).iter("{*}sheet") if part_names else ():
            part_name = part_names.get(sheet.get(f"{{{REL_NS}}}id"), "")
            if "/chartsheets/" in part_name and sheet.get("state", "visible") == "visible":
                self.add_drawings(part_name, sheet.get("name"))

    def _read_part_names(self, part_name: str) -> dict[str, str]:
        relationships = read_relationships(self._archive, part_name)
        return {
            key: item.target for key, item in relationships.items() if item.target in self._archive.NameToInfo
        }

    def _load_part(self, part_name: str) -> Any:
        return etree.fromstring(self._archive.read(part_name), etree.XMLParser(resolve_entities=False))

    def _add_anchor(self, anchor: Any, part_names: dict[str, str], locator: LocatorFields) -> None:
        for paragraph in anchor.iter(f"{{{DRAWING_NS}}}p"):
            self._builder.add_block(join_runs(_iter_runs(paragraph)), locator)
        size = drawingml.get_size_points(anchor.find(f"{{{SHEET_DRAWING_NS}}}ext"))
        for picture in anchor.iter(f"{{{DRAWING_NS}}}blip"):
            if part_name := part_names.get(picture.get(f"{{{REL_NS}}}embed")):
                self._picture_reader.add_picture(self._archive.read(part_name), locator, size)
        for diagram in anchor.iter("{*}relIds"):
            if part_name := part_names.get(diagram.get(f"{{{REL_NS}}}dm")):
                for depth, text in drawingml.iter_diagram_items(self._archive.read(part_name)):
                    self._builder.add_block(format_list_marker(depth, None) + text, locator, "item")
        for chart in anchor.iter("{*}chart"):
            if part_name := part_names.get(chart.get(f"{{{REL_NS}}}id")):
                self._add_chart(self._load_part(part_name), locator)

    def _add_chart(self, chart: Any, locator: LocatorFields) -> None:
        """Add the titles of `chart`. Its values are cells, which are extracted with their sheet."""
        titles = (
            drawingml.extract_text(title) or title.findtext(".//{*}v") for title in chart.iter("{*}title")
        )
        self._builder.add_block(", ".join(filter(None, titles)), locator)
        references = [reference.text or "" for reference in chart.iterfind(".//{*}numRef/{*}f")]
        sheet_names = {
            reference.lstrip("(").partition("!")[0].strip("'").replace("''", "'") for reference in references
        }
        if not sheet_names or not sheet_names <= self._sheet_names:
            detail = "The values of a chart were not read. Put them in the cells of a visible sheet."
            self._builder.add_warning("CHART_UNREADABLE", detail, locator)


def _iter_runs(paragraph: Any) -> Iterator[Run]:
    for run in paragraph:
        style = run.find(f"{{{DRAWING_NS}}}rPr")
        attributes = {} if style is None else style.attrib
        yield create_run(
            "\n" if run.tag == f"{{{DRAWING_NS}}}br" else run.findtext(f"{{{DRAWING_NS}}}t") or "",
            is_struck=attributes.get("strike", "noStrike") != "noStrike",
            is_superscript=float(attributes.get("baseline", "0").rstrip("%")) > 0,
        )
