"""Joins the ranges of a text layer into spans, and writes their links and superscripts."""

from itertools import groupby

from citewell_knowledge.parsers.characters import is_unspaced_script
from citewell_knowledge.parsers.inline import Run, RunStyle, join_runs
from citewell_knowledge.parsers.layout.geometry import CHECKED_BOX, LIST_MARKER_PATTERN, UNCHECKED_BOX, Span
from citewell_knowledge.parsers.pdf.text_layer import MAX_SPACE_EMS, RulingPredicate, TextRange

# The code points that the Wingdings font uses for check boxes.
_SYMBOL_REPLACEMENTS = str.maketrans("\uf0fe\uf0fd\uf078\uf0a8\uf06f", CHECKED_BOX * 3 + UNCHECKED_BOX * 2)


def join_ranges(
    text: str,
    ranges: list[TextRange],
    styles: dict[int, RunStyle],
    has_ruling_between: RulingPredicate | None,
) -> list[Span]:
    """Return the non-empty spans in drawing order. `styles` are keyed by the index in `text`."""
    # Each span has its ranges, and the separator before each range.
    parts_by_span: dict[Span, list[tuple[str, TextRange]]] = {}
    span, previous_end = None, 0
    for text_range in ranges:
        source_separator = text[previous_end : text_range.start]
        if span and _are_adjacent(span, text_range.span, has_ruling_between):
            separator = _extend_span(span, text_range.span, source_separator)
            parts_by_span[span].append((separator, text_range))
        else:
            span = text_range.span
            parts_by_span[span] = [("", text_range)]
        previous_end = text_range.end
    for order, (span, parts) in enumerate(parts_by_span.items()):
        if styles and not styles.keys().isdisjoint(range(parts[0][1].start, parts[-1][1].end)):
            span.text = _format_runs(text, parts, styles)
        span.text, span.order = clean_text(span.text), order
    return [span for span in parts_by_span if span.text]


def _format_runs(text: str, parts: list[tuple[str, TextRange]], styles: dict[int, RunStyle]) -> str:
    runs: list[Run] = []
    for separator, (start, end, _) in parts:
        style = styles.get(start, RunStyle())
        runs.append(
            Run(separator, RunStyle(style.url) if runs and runs[-1].style.url == style.url else RunStyle())
        )
        for style, indexes in groupby(range(start, end), key=lambda index: styles.get(index, RunStyle())):
            if style.alignment == "superscript" and len(runs) > 1:
                runs[-1] = runs[-1]._replace(text=runs[-1].text.rstrip())
            runs.append(Run("".join(text[index] for index in indexes), style))
    return " ".join(join_runs(runs).split())


def _are_adjacent(span: Span, next_span: Span, has_ruling_between: RulingPredicate | None) -> bool:
    """Return whether the spans are a list marker and its item, or text that PDFium split within a line."""
    font_size, gap = max(span.font_size, next_span.font_size), next_span.left - span.right
    is_marker = len(span.text) < 6 and LIST_MARKER_PATTERN.fullmatch(span.text)
    # A dash or a number in parentheses before a number is a table cell.
    is_cell = is_marker and span.text[-1] in "*–-)" and not any(map(str.isalpha, next_span.text))
    max_gap_ems = 4 if is_marker and not is_cell else MAX_SPACE_EMS
    return (
        abs(next_span.center_y - span.center_y) <= 0.6 * font_size
        and -0.7 * font_size < gap < max_gap_ems * font_size
        and not (has_ruling_between and has_ruling_between(span.right - 1, next_span.left + 1, span.center_y))
    )


def _extend_span(span: Span, next_span: Span, source_separator: str) -> str:
    """Append `next_span` to `span`, and return the separator that was written between them."""
    font_size, gap = max(span.font_size, next_span.font_size), next_span.left - span.right
    is_unspaced = (
        gap < 0.5 * font_size and is_unspaced_script(span.text[-1]) and is_unspaced_script(next_span.text[0])
    )
    has_space = " " in source_separator or (
        gap > 0.15 * font_size and "\ufffe" not in span.text[-1] + source_separator
    )
    # A footnote's mark must not join the number or word that follows it.
    is_mark = (
        span.text.isdigit()
        and next_span.bottom - span.bottom > 0.25 * font_size
        and next_span.font_size > 1.08 * span.font_size
        and next_span.text[0].isalnum()
    )
    separator = " " * (is_mark or (has_space and not is_unspaced))
    own_gaps = [(span.right, max(span.right, next_span.left))] * len(separator)
    span.word_gaps = [*span.get_word_gaps(), *own_gaps, *next_span.get_word_gaps()]
    if len(next_span.text) > len(span.text):
        span.top, span.bottom = next_span.top, next_span.bottom
        span.font_size, span.is_bold = next_span.font_size, next_span.is_bold
    span.text += separator + next_span.text
    span.is_monospace &= next_span.is_monospace
    span.right = max(span.right, next_span.right)
    return separator


def clean_text(text: str) -> str:
    """Convert a trailing U+FFFE to a hyphen, remove the others, and combine surrogate pairs."""
    if text.isascii():
        return text
    text = text[:-1].replace("\ufffe", "") + text[-1].replace("\ufffe", "-")
    text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return text.translate(_SYMBOL_REPLACEMENTS).strip()
