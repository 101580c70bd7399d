"""Exits with an error if a parser or ONNX Runtime cannot be loaded, so that the installation fails."""

import os
import sys

from citewell_knowledge.parsers.dispatch import probe_dependencies

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# LibreOffice is optional.
errors = [
    f"{name}: {error}" for name, error in probe_dependencies().items() if error and name != "libreoffice"
]
try:
    import onnxruntime  # noqa: F401
except ImportError as error:
    errors.append(f"onnxruntime: {error}")
if errors:
    sys.exit("\n  ".join(["These components cannot be loaded on this machine:", *errors]))
