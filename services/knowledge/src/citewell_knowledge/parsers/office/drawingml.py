"""Extracts pictures, SmartArt and chart titles from DrawingML, which Word, PowerPoint and Excel share."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from lxml import etree

from citewell_knowledge.parsers import limits
from citewell_knowledge.parsers.characters import to_single_line
from citewell_knowledge.parsers.inline import Run, RunStyle, VerticalAlignment, join_runs
from citewell_knowledge.parsers.office.placeholders import Placeholders
from citewell_knowledge.parsers.pictures import Size

DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
RELATIONSHIPS = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
_CHART = "{http://schemas.openxmlformats.org/drawingml/2006/chart}"
_DIAGRAM = "{http://schemas.openxmlformats.org/drawingml/2006/diagram}"
# The elements that refer to a picture or a SmartArt diagram, and the attribute with the relationship id.
_REFERENCE_ATTRIBUTES = {
    f"{DRAWING}blip": f"{RELATIONSHIPS}embed",
    "{urn:schemas-microsoft-com:vml}imagedata": f"{RELATIONSHIPS}id",
    f"{_DIAGRAM}relIds": f"{RELATIONSHIPS}dm",
}
OBJECT_TAGS = tuple(_REFERENCE_ATTRIBUTES)
_EMU_PER_POINT = 12_700


def get_link_target(part: Any, relationship_id: str | None) -> str:
    relationship = part and part.rels.get(relationship_id)
    return str(relationship.target_ref) if relationship and relationship.is_external else ""


def get_run_style(run: Any, part: Any) -> RunStyle:
    properties = run.find(f"{DRAWING}rPr")
    if properties is None:
        return RunStyle()
    link = properties.find(f"{DRAWING}hlinkClick")
    baseline = float(properties.get("baseline", "0").rstrip("%"))
    alignment: VerticalAlignment = "superscript" if baseline > 0 else "subscript" if baseline else "baseline"
    return RunStyle(
        "" if link is None else get_link_target(part, link.get(f"{RELATIONSHIPS}id")),
        alignment,
        properties.get("strike", "noStrike") != "noStrike",
    )


def get_size_points(extent: Any) -> Size | None:
    if extent is None:
        return None
    return int(extent.get("cx", 0)) / _EMU_PER_POINT, int(extent.get("cy", 0)) / _EMU_PER_POINT


def create_object_placeholder(
    placeholders: Placeholders, reference: Any, part: Any, size: Size | None
) -> str:
    """Return the placeholder for `reference`, an element of `part` with one of `OBJECT_TAGS`."""
    relationship = part.rels.get(reference.get(_REFERENCE_ATTRIBUTES[reference.tag]))
    if relationship is None and not any(name.startswith(RELATIONSHIPS) for name in reference.attrib):
        return ""
    if relationship is None or relationship.is_external:
        return placeholders.create_linked_picture()
    if reference.tag == f"{_DIAGRAM}relIds":
        return placeholders.create_list(
            list(iter_diagram_items(relationship.target_part.blob, relationship.target_part))
        )
    return placeholders.create_picture(relationship.target_part.blob, size)


def append_value_axis_titles(title: str | None, chart: Any) -> str:
    """Return a chart's `title` with the titles of its value axes, which give the unit."""
    axis_titles = [
        "".join(axis_title.itertext(f"{DRAWING}t", with_tail=False))
        for axis_title in chart.iterfind(f".//{_CHART}valAx/{_CHART}title")
    ]
    return ", ".join(dict.fromkeys(filter(None, [title, *axis_titles])))


def iter_diagram_items(content: bytes, data_part: Any = None) -> Iterator[tuple[int, str]]:
    """Yield the depth and text of each SmartArt node, in outline order. `data_part` resolves its links."""
    root = etree.fromstring(content, etree.XMLParser(resolve_entities=False))
    texts = {
        point.get("modelId"): extract_text(point, data_part)
        for point in root.iter(f"{_DIAGRAM}pt")
        if point.get("type", "node") in ("doc", "node", "asst")
    }
    child_ids = defaultdict(list)
    for connection in sorted(root.iter(f"{_DIAGRAM}cxn"), key=lambda element: int(element.get("srcOrd", 0))):
        if connection.get("type", "parOf") == "parOf":
            child_ids[connection.get("srcId")].append(connection.get("destId"))
    nested_ids = {point_id for point_ids in child_ids.values() for point_id in point_ids}
    stack = [(0, point_id) for point_id in reversed(texts) if point_id not in nested_ids]
    while stack:
        depth, point_id = stack.pop()
        limits.NESTING_LIMIT.check_value(depth)
        if text := texts.pop(point_id, ""):
            yield depth, text
        stack += [(depth + bool(text), child_id) for child_id in reversed(child_ids.pop(point_id, []))]


def extract_text(element: Any, part: Any = None) -> str:
    lines = (
        join_runs(
            Run(
                "\n" if run.tag == f"{DRAWING}br" else run.findtext(f"{DRAWING}t", ""),
                get_run_style(run, part),
            )
            for run in paragraph
        )
        for paragraph in element.iter(f"{DRAWING}p")
    )
    return to_single_line("\n".join(lines))
