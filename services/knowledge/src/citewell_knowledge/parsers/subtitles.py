"""Parses WebVTT and SubRip subtitles into paragraphs that start with their time and speaker."""

import re
from pathlib import Path

import webvtt

from citewell_knowledge.parsers.builder import DocumentBuilder
from citewell_knowledge.parsers.characters import join_lines
from citewell_knowledge.parsers.decoding import decode_file
from citewell_knowledge.parsers.document import Document, Metadata
from citewell_knowledge.parsers.errors import create_damaged_file_error
from citewell_knowledge.parsers.options import ParseOptions

# A paragraph ends at the first sentence end after the target length. Automatic captions have no sentence ends.
_TARGET_PARAGRAPH_LENGTH, _MAX_PARAGRAPH_LENGTH = 200, 500
_SENTENCE_END_PATTERN = re.compile(r"""[.!?…。！？]["'”’)]*\Z""")


def parse_subtitles(path: Path, options: ParseOptions) -> Document:
    text, encoding = decode_file(path, options.encoding)
    builder = DocumentBuilder(number_paragraphs=True)
    if text.strip():
        is_webvtt = text.lstrip().startswith("WEBVTT")
        try:
            track = webvtt.from_string(text.lstrip(), format="vtt" if is_webvtt else "srt")
        except webvtt.WebVTTError:
            raise create_damaged_file_error("it is neither WebVTT nor SubRip") from None
        _add_captions(builder, track.captions)
        for issue in track.parse_issues:
            locator = {"lines": (issue.line, issue.line + len(issue.lines) - 1)}
            builder.add_warning("FILE_DAMAGED", "A cue is malformed, and was skipped.", locator)
    return builder.build_document("webvtt", Metadata(encoding=encoding))


def _add_captions(builder: DocumentBuilder, captions: list[webvtt.Caption]) -> None:
    prefix, paragraph, speaker = "", "", None
    previous_lines: list[str] = []
    previous_end = ""
    for caption in captions:
        lines = [line.strip() for line in caption.text.splitlines() if line.strip()]
        # Rolling captions repeat the last line of the cue that they replace.
        is_rolling = (
            caption.start <= previous_end and caption.voice == speaker and lines[:1] == previous_lines[-1:]
        )
        new_lines = lines[1:] if is_rolling else lines
        previous_lines, previous_end = lines or previous_lines, caption.end
        if not new_lines:
            continue
        is_complete = len(paragraph) >= _TARGET_PARAGRAPH_LENGTH and _SENTENCE_END_PATTERN.search(paragraph)
        if (
            not paragraph
            or is_complete
            or caption.voice != speaker
            or len(paragraph) >= _MAX_PARAGRAPH_LENGTH
        ):
            builder.add_block(prefix + paragraph, {})
            speaker, paragraph = caption.voice, ""
            prefix = f"({caption.start.partition('.')[0]}) " + (f"{speaker}: " if speaker else "")
        paragraph = join_lines([paragraph, *new_lines])
    builder.add_block(prefix + paragraph, {})
