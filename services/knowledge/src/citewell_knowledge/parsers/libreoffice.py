"""Locates LibreOffice, and converts files with it."""

import shutil
import subprocess
from pathlib import Path

from citewell_knowledge.parsers.errors import ParseError
from citewell_knowledge.parsers.signatures import detect_content_type, read_file_head

# A document must not make the server fetch linked resources or run macros.
_SECURITY_SETTINGS = """<oor:items xmlns:oor="http://openoffice.org/2001/registry">
<item oor:path="/org.openoffice.Office.Common/Security/Scripting">
<prop oor:name="BlockUntrustedRefererLinks"><value>true</value></prop>
<prop oor:name="DisableMacrosExecution"><value>true</value></prop>
</item></oor:items>"""


def find_libreoffice() -> str:
    """Return the path of the `soffice` executable. Raise `ParseError` if it is not installed."""
    executable = shutil.which("soffice") or shutil.which(
        "/Applications/LibreOffice.app/Contents/MacOS/soffice"
    )
    if executable is None:
        raise ParseError(
            "LIBREOFFICE_MISSING",
            ".doc, .ppt and .rtf files require LibreOffice, which is not installed on the server. "
            "Install it, or save the file as .docx or .pptx.",
        )
    return executable


def convert_to_ooxml(path: Path, input_filter: str, output_type: str, directory: Path) -> Path:
    """Convert `path` to `output_type` in the empty `directory`, and return the path of the validated output."""
    # A separate profile keeps the command from being forwarded to a LibreOffice that is already running.
    (directory / "user").mkdir()
    (directory / "user" / "registrymodifications.xcu").write_text(_SECURITY_SETTINGS)
    (directory / "file").write_bytes(path.read_bytes())
    # Without an explicit input filter, LibreOffice opens a damaged file as plain text.
    arguments = ["--headless", f"--infilter={input_filter}", "--convert-to", output_type, "file"]
    command = [find_libreoffice(), f"-env:UserInstallation={directory.as_uri()}", *arguments]
    subprocess.run(command, cwd=directory, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    output_path = directory / f"file.{output_type}"
    if (
        not output_path.exists()
        or detect_content_type(output_path, read_file_head(output_path)) != output_type
    ):
        raise ParseError(
            "CONVERSION_FAILED",
            f"LibreOffice could not convert the file, which may be damaged or encrypted. Save it as .{output_type}.",
        )
    return output_path
