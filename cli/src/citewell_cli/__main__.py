"""The entry point of the `citewell` command. It speeds up imports, which dominate a short command's time."""

import gc
import sys


def start() -> int:
    """Run the command line. Installed `citewell` scripts refer to this function by name."""
    # httpx would otherwise import its own command line, and with it click and rich.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    # Imports allocate many objects but create no garbage, so collect less often.
    gc.set_threshold(50_000)
    from citewell_cli.main import main

    exit_status = main()
    # The final garbage collection at exit then skips all existing objects.
    gc.freeze()
    return exit_status


if __name__ == "__main__":
    sys.exit(start())
