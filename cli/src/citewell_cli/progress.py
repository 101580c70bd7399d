"""Shows progress on standard error: as a bar on a terminal, and otherwise as periodic log lines."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from citewell_cli.output import print_stderr, sanitize_text

ProgressCallback = Callable[[float, float, str], None]
_LOG_INTERVAL_SECONDS = 5


@contextlib.contextmanager
def show_progress() -> Iterator[ProgressCallback]:
    """Yield a callback that takes the completed amount, the total and a description."""
    if not sys.stderr.isatty():
        yield _create_log_callback()
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    description_column = TextColumn("{task.description}", markup=False)
    columns = BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), description_column
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress_bar:
        task_id = progress_bar.add_task("", total=None)
        yield lambda completed, total, description: progress_bar.update(
            task_id, completed=completed, total=total, description=sanitize_text(description)
        )


def _create_log_callback() -> ProgressCallback:
    started_at = printed_at = time.monotonic()
    previous_line = ""

    def log_progress(completed: float, total: float, description: str) -> None:
        nonlocal previous_line, printed_at
        now, line = time.monotonic(), f"{completed / (total or 1):4.0%} {description}"
        if now - printed_at >= _LOG_INTERVAL_SECONDS and line != previous_line:
            previous_line, printed_at = line, now
            if 0 < completed < total:
                line += f", about {(now - started_at) * (total - completed) / completed:.0f} s left"
            print_stderr(line)

    return log_progress
