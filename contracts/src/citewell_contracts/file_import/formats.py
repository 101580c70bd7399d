"""Maps file names to formats. Knowledge's parser registry has a parser for each format."""

import codecs
import re

HEAD_BYTES = 8192
# The empty extension stands for names without one.
EXTENSIONS_BY_FORMAT: dict[str, list[str]] = {
    "pdf": ["pdf"],
    "docx": ["docx"],
    "pptx": ["pptx"],
    "xlsx": ["xlsx", "xlsm"],
    "odt": ["odt"],
    "odp": ["odp"],
    "ods": ["ods"],
    "xls": ["xls"],
    "doc": ["doc"],
    "ppt": ["ppt"],
    "rtf": ["rtf"],
    "csv": ["csv"],
    "tsv": ["tsv"],
    "html": ["html", "htm", "xhtml"],
    "mhtml": ["mhtml", "mht"],
    "epub": ["epub"],
    "md": ["md", "markdown", "mdx"],
    "txt": ["txt", "text", "log", "rst", "adoc", ""],
    "json": ["json"],
    "jsonl": ["jsonl", "ndjson"],
    "xml": ["xml"],
    "yaml": ["yaml", "yml"],
    "toml": ["toml"],
    "eml": ["eml"],
    "msg": ["msg"],
    "mbox": ["mbox"],
    "vtt": ["vtt"],
    "srt": ["srt"],
    "ipynb": ["ipynb"],
    "code": """py pyi js mjs cjs jsx ts tsx vue svelte java kt kts scala groovy gradle c h cc cpp cxx hpp cs vb fs go rs
        rb php swift m mm dart lua pl pm r jl ex exs erl hs clj sql sh bash zsh ps1 bat cmd css scss less proto
        graphql tf hcl cmake mk dockerfile tex ini cfg conf properties""".split(),  # noqa: SIM905
    "png": ["png"],
    "jpg": ["jpg", "jpeg"],
    "tiff": ["tiff", "tif"],
    "webp": ["webp"],
    "bmp": ["bmp"],
}
_FORMATS_BY_EXTENSION = {
    extension: name for name, extensions in EXTENSIONS_BY_FORMAT.items() for extension in extensions
}
# The end of "Minutes 2026.03" or "Dr. Li" is not an extension.
_EXTENSION_PATTERN = re.compile(r"[^/]\.(?!\d+\Z)([^\s./]+)\Z")
_CONTROL_BYTES_PATTERN = re.compile(rb"[\x01-\x08\x0e-\x19\x1c-\x1f]")


def get_extension(file_name: str) -> str:
    """Return the extension in lower case and without its dot, or an empty string."""
    match = _EXTENSION_PATTERN.search(file_name)
    return match[1].lower() if match else ""


def get_format_name(file_name: str) -> str | None:
    return _FORMATS_BY_EXTENSION.get(get_extension(file_name))


def is_code_or_configuration(file_name: str) -> bool:
    """Return whether files with this name are usually written for programs instead of for people."""
    return not get_extension(file_name) or get_format_name(file_name) in (
        "code",
        "ipynb",
        "xml",
        "yaml",
        "toml",
    )


def is_text_content(head: bytes) -> bool:
    """Return whether `head`, the first `HEAD_BYTES` of a file, is text in some encoding."""
    # About 10% of random bytes are control codes. UTF-16 has many too, but has a BOM or alternating zero bytes.
    has_utf16_bom = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    zero_counts = sorted((head[::2].count(0), head[1::2].count(0)))
    is_utf16 = has_utf16_bom or zero_counts[1] > 4 * zero_counts[0] + 1
    control_count = len(_CONTROL_BYTES_PATTERN.findall(head)) + sum(zero_counts)
    return is_utf16 or control_count <= 2 + len(head) // 25
