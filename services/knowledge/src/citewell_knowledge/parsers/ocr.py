"""Recognizes lines of text in an image with RapidOCR, whose models are included in its wheel."""

import math
from functools import cache
from statistics import median
from typing import TYPE_CHECKING, Any

from citewell_knowledge.parsers.base import report_progress
from citewell_knowledge.parsers.errors import OcrRequired, ParseError
from citewell_knowledge.parsers.layout.geometry import Span
from citewell_knowledge.parsers.options import ParseOptions

if TYPE_CHECKING:
    from PIL.Image import Image

# The length of the longer side of an image for OCR.
MAX_IMAGE_PIXELS = 2000


def require_ocr(options: ParseOptions, subject: str) -> None:
    """Raise an exception unless `options` allow OCR now. `subject` starts the error message."""
    if not options.ocr:
        raise ParseError("OCR_DISABLED", f"{subject} requires OCR, which is disabled. Enable it and retry.")
    if options.defer_ocr:
        raise OcrRequired


@cache
def load_engine() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(
        params={
            "Global.log_level": "error",
            # Use one thread, so that the other cores remain available for search.
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,
            # By default, small pictures are enlarged and short labels are padded, which takes most of the time.
            "Det.limit_side_len": 256,
            "Rec.rec_img_shape": [3, 48, 64],
            "Rec.rec_batch_num": 1,
        }
    )


def recognize_lines(image: "Image") -> list[tuple[str, list[list[float]]]]:
    """Return the text of each line, and its four corners in pixels, clockwise from the top left."""
    report_progress()
    result = load_engine()(image.convert("RGB"))
    return list(zip(result.txts, result.boxes.tolist(), strict=True)) if getattr(result, "txts", None) else []


def recognize_text(image: "Image", scale: float = 1) -> list[Span]:
    """Return a deskewed span for each line of text, with coordinates in pixels divided by `scale`."""
    if not (lines := recognize_lines(image)):
        return []
    # The corners are complex numbers, so multiplication rotates them.
    boxes = [[complex(x, y) / scale for x, y in corners] for _, corners in lines]
    if sum(abs(box[3] - box[0]) > 2 * abs(box[1] - box[0]) for box in boxes) > len(boxes) / 2:
        # Most lines are vertical. Vertical scripts and pages rotated clockwise are both read from the right.
        boxes = [[corner * -1j + 1j * image.width / scale for corner in (*box[1:], box[0])] for box in boxes]
    skew_angle = median(math.atan2((box[1] - box[0]).imag, (box[1] - box[0]).real) for box in boxes)
    rotation = complex(math.cos(skew_angle), -math.sin(skew_angle))
    font_sizes = _quantize_heights([0.75 * abs(box[3] - box[0]) for box in boxes])
    spans = []
    for order, ((text, _), box, font_size) in enumerate(zip(lines, boxes, font_sizes, strict=True)):
        left, right = (box[0] + box[3]) / 2 * rotation, (box[1] + box[2]) / 2 * rotation
        center_y = (left.imag + right.imag) / 2
        is_slanted = abs(right.imag - left.imag) > 0.35 * abs(right.real - left.real) > 0.35 * font_size
        is_watermark = is_slanted and font_size > 1.5 * median(font_sizes)
        if text.strip() and not is_watermark:
            top, bottom = center_y - font_size / 2, center_y + font_size / 2
            spans.append(Span(text.strip(), left.real, right.real, top, bottom, font_size, order=order))
    return spans


def _quantize_heights(heights: list[float]) -> list[float]:
    """Replace each height with the nearest frequent one, because detected heights vary with a line's letters."""
    frequent_heights: list[float] = []
    for height in sorted(
        heights, key=lambda height: -sum(abs(other - height) < 0.08 * height for other in heights)
    ):
        if all(max(height, other) > 1.3 * min(height, other) for other in frequent_heights):
            frequent_heights.append(height)
    return [min(frequent_heights, key=lambda other: abs(other - height)) for height in heights]
