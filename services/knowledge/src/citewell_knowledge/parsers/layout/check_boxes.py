"""Writes the state of check boxes next to their labels."""

from citewell_knowledge.parsers.layout.geometry import CHECKED_BOX, UNCHECKED_BOX, Box, Span

_CHECK_MARKS = frozenset("xX×✓✔✕✖✗✘\uf0fb\uf0fc")
_MAX_LABEL_DISTANCE_EMS = 3


def find_drawn_check_boxes(spans: list[Span], squares: list[Box], marks: list[Box]) -> list[tuple[Box, bool]]:
    """Return the `squares` with whether each contains a mark, as in a form that was printed to PDF.

    If none has a mark, they may be bullets or a chart's legend, and the result is empty.
    """
    points = [((left + right) / 2, (top + bottom) / 2) for left, right, top, bottom in marks]
    points += (
        [
            (span.center_x, span.center_y)
            for span in spans
            if span.text[0] in _CHECK_MARKS and span.text[1:2] in ("", " ")
        ]
        if squares
        else []
    )
    check_boxes = [
        (box, any(box[0] < x < box[1] and box[2] < y < box[3] for x, y in points)) for box in squares
    ]
    return check_boxes if any(is_checked for _, is_checked in check_boxes) else []


def add_check_boxes(spans: list[Span], check_boxes: list[tuple[Box, bool]]) -> None:
    """Add each box, which is (left, right, top, bottom), to the nearest label on its line, or as a new span."""
    for (left, right, top, bottom), is_checked in check_boxes:
        marker = CHECKED_BOX if is_checked else UNCHECKED_BOX
        center_x = (left + right) / 2
        neighbors = [span for span in spans if top - 2 < span.center_y < bottom + 2]
        next_span = min(
            (span for span in neighbors if span.left > center_x), key=lambda span: span.left, default=None
        )
        previous_span = max(
            (span for span in neighbors if span.right < center_x), key=lambda span: span.right, default=None
        )
        next_gap = next_span.left - right if next_span else float("inf")
        previous_gap = left - previous_span.right if previous_span else float("inf")
        if (
            next_span
            and next_gap <= previous_gap + 2
            and next_gap < _MAX_LABEL_DISTANCE_EMS * next_span.font_size
        ):
            next_span.text, next_span.left = f"{marker} {next_span.text}", left
        elif previous_span and previous_gap < _MAX_LABEL_DISTANCE_EMS * previous_span.font_size:
            previous_span.text, previous_span.right = f"{previous_span.text} {marker}", right
        else:
            label = previous_span or next_span
            top, bottom = (label.top, label.bottom) if label else (top, bottom)
            span = Span(marker, left, right, top, bottom, max(bottom - top, 1))
            spans.insert(spans.index(label) + 1 if label else len(spans), span)
