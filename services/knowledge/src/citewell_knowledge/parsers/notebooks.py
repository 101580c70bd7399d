"""Parses Jupyter notebooks (nbformat 3 and 4): Markdown cells, code cells and their outputs."""

import base64
from pathlib import Path
from typing import Any

from citewell_knowledge.parsers.builder import DocumentBuilder
from citewell_knowledge.parsers.decoding import decode_file
from citewell_knowledge.parsers.document import Document
from citewell_knowledge.parsers.errors import create_damaged_file_error
from citewell_knowledge.parsers.json_records import decode_json
from citewell_knowledge.parsers.markdown import add_markdown
from citewell_knowledge.parsers.options import ParseOptions
from citewell_knowledge.parsers.pictures import PictureReader
from citewell_knowledge.parsers.properties import build_metadata
from citewell_knowledge.parsers.web.html import extract_main_content, load_page
from citewell_knowledge.parsers.web.walker import HtmlWalker


def parse_notebook(path: Path, options: ParseOptions) -> Document:
    text, encoding = decode_file(path, options.encoding)
    notebook: Any = decode_json(text, 0)
    if not isinstance(notebook, dict) or not notebook.keys() & {"cells", "worksheets"}:
        raise create_damaged_file_error("it is not a Jupyter notebook")
    metadata = notebook.get("metadata", {})
    language = metadata.get("kernelspec", {}).get("language") or metadata.get("language_info", {}).get(
        "name", ""
    )
    builder = DocumentBuilder(number_paragraphs=True)
    picture_reader = PictureReader(builder, options)
    for worksheet in notebook.get("worksheets", [notebook]):
        for cell in worksheet["cells"]:
            # Multiline text is a string or a list of lines.
            source = "".join(cell.get("source") or cell.get("input") or "")
            if cell["cell_type"] == "markdown":
                add_markdown(builder, source, {})
            elif cell["cell_type"] == "heading":
                builder.add_heading(source, int(cell.get("level", 1)), {})
            else:
                builder.add_code(source, {}, language if cell["cell_type"] == "code" else "")
            for output in cell.get("outputs", []):
                _add_output(builder, picture_reader, output)
    return builder.build_document(
        "notebook", build_metadata({"title": metadata.get("title")}, encoding=encoding)
    )


def _add_output(builder: DocumentBuilder, picture_reader: PictureReader, output: dict[str, Any]) -> None:
    """Add the most informative representation of `output`."""
    data = output.get("data", {})
    if "text/markdown" in data:
        add_markdown(builder, "".join(data["text/markdown"]), {})
    elif "text/html" in data:
        HtmlWalker(builder, {}).add_blocks(extract_main_content(load_page("".join(data["text/html"]))))
    elif picture := data.get("image/png") or data.get("image/jpeg"):
        picture_reader.add_picture(base64.b64decode("".join(picture)), {})
    elif "ename" in output:
        builder.add_code(f"{output['ename']}: {output.get('evalue', '')}", {})
    else:
        text = "".join(output.get("text") or data.get("text/plain") or "")
        # A progress bar overwrites its line after each carriage return.
        builder.add_code("\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n")), {})
