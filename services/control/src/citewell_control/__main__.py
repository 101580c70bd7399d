"""The entry point of `python -m citewell_control`."""

from citewell_common.main import run_command
from citewell_control.app import SERVICE

if __name__ == "__main__":
    run_command(SERVICE)
