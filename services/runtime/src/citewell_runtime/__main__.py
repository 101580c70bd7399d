"""The entry point of `python -m citewell_runtime`."""

from citewell_common.main import run_command
from citewell_runtime.app import SERVICE

if __name__ == "__main__":
    run_command(SERVICE)
