"""Reads the annotations of a PDF page that affect its text: links, strikeouts, check boxes and typed text."""

import ctypes
from dataclasses import dataclass, field
from typing import Any

import pypdfium2.raw as pdfium

from citewell_knowledge.parsers.layout.geometry import Box


@dataclass
class PageAnnotations:
    """Each box is (left, bottom, right, top)."""

    links: list[tuple[Box, str]] = field(default_factory=list)
    strikeouts: list[Box] = field(default_factory=list)
    # The box of each check box or radio button, and whether it is selected.
    check_boxes: list[tuple[Box, bool]] = field(default_factory=list)
    # Text that was typed onto the page, which is not in its text layer.
    free_texts: list[tuple[Box, str]] = field(default_factory=list)


def extract_annotations(page: Any) -> PageAnnotations:
    """Read the annotations of `page`, and hide check boxes and watermarks so that flattening omits them."""
    annotations = PageAnnotations()
    for index in range(pdfium.FPDFPage_GetAnnotCount(page.raw)):
        annotation = pdfium.FPDFPage_GetAnnot(page.raw, index)
        subtype = pdfium.FPDFAnnot_GetSubtype(annotation)
        is_visible = not pdfium.FPDFAnnot_GetFlags(annotation) & pdfium.FPDF_ANNOT_FLAG_HIDDEN
        if subtype == pdfium.FPDF_ANNOT_LINK and (url := _get_url(page, annotation)):
            annotations.links += [(box, url) for box in _get_boxes(annotation)]
        elif subtype == pdfium.FPDF_ANNOT_STRIKEOUT and is_visible:
            annotations.strikeouts += _get_boxes(annotation)
        elif subtype == pdfium.FPDF_ANNOT_FREETEXT and is_visible and not _is_flattened(page, annotation):
            annotations.free_texts += [
                (box, _get_string(annotation, b"Contents")) for box in _get_boxes(annotation)[:1]
            ]
        # Only check boxes and radio buttons have an appearance state.
        elif subtype == pdfium.FPDF_ANNOT_WIDGET and is_visible and (state := _get_string(annotation, b"AS")):
            annotations.check_boxes += [(box, state != "Off") for box in _get_boxes(annotation)]
            pdfium.FPDFAnnot_SetFlags(annotation, pdfium.FPDF_ANNOT_FLAG_HIDDEN)
        elif subtype == pdfium.FPDF_ANNOT_WATERMARK:
            pdfium.FPDFAnnot_SetFlags(annotation, pdfium.FPDF_ANNOT_FLAG_HIDDEN)
        pdfium.FPDFPage_CloseAnnot(annotation)
    return annotations


def _get_url(page: Any, annotation: Any) -> str:
    """Return the target of a link, or an empty string if it leads to a place in the document."""
    action = pdfium.FPDFLink_GetAction(pdfium.FPDFAnnot_GetLink(annotation))
    buffer = ctypes.create_string_buffer(pdfium.FPDFAction_GetURIPath(page.pdf.raw, action, None, 0) + 1)
    pdfium.FPDFAction_GetURIPath(page.pdf.raw, action, buffer, len(buffer))
    return buffer.value.decode(errors="replace")


def _is_flattened(page: Any, annotation: Any) -> bool:
    """Return whether `flatten_form` adds the appearance of `annotation` to the text layer."""
    return bool(page.pdf.get_formtype() and pdfium.FPDFAnnot_HasKey(annotation, b"AP"))


def _get_string(annotation: Any, key: bytes) -> str:
    size = pdfium.FPDFAnnot_GetStringValue(annotation, key, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    pdfium.FPDFAnnot_GetStringValue(annotation, key, buffer, size)
    return bytes(buffer)[: max(0, size - 2)].decode("utf-16-le", "replace")


def _get_boxes(annotation: Any) -> list[Box]:
    """Return one box for each line that `annotation` covers."""
    boxes, quad, rect = [], pdfium.FS_QUADPOINTSF(), pdfium.FS_RECTF()
    for index in range(pdfium.FPDFAnnot_CountAttachmentPoints(annotation)):
        pdfium.FPDFAnnot_GetAttachmentPoints(annotation, index, quad)
        xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
        boxes.append((min(xs), min(ys), max(xs), max(ys)))
    if not boxes and pdfium.FPDFAnnot_GetRect(annotation, rect):
        (left, right), (bottom, top) = sorted((rect.left, rect.right)), sorted((rect.bottom, rect.top))
        boxes.append((left, bottom, right, top))
    return boxes
