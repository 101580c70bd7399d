"""JSON log lines that include the request id and exclude secrets and user content."""

import logging
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime

import orjson

request_id: ContextVar[str] = ContextVar("request_id", default="-")
# Trace context headers for requests to other services.
trace_headers: ContextVar[dict[str, str]] = ContextVar("trace_headers")


class JsonFormatter(logging.Formatter):
    def __init__(self, service_name: str) -> None:
        super().__init__()
        self._service_name = service_name

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname,
            "service": self._service_name,
            "requestId": request_id.get(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info and (error := record.exc_info[1]):
            line["error"] = describe_error(error)
            frames = traceback.extract_tb(error.__traceback__)
            line["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        return orjson.dumps(line, default=str).decode()


def describe_error(error: BaseException) -> str:
    """Format `error` with only its first line, since database errors include row values on later lines."""
    first_line = str(error).partition("\n")[0][:300]
    return f"{type(error).__name__}: {first_line}".encode(errors="replace").decode().replace("\0", "")


def configure_logging(service_name: str, level: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonFormatter(service_name))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in ("citewell_common", f"citewell_{service_name}"):
        logging.getLogger(name).setLevel(level)
