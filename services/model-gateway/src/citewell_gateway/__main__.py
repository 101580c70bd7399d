"""The entry point of `python -m citewell_gateway`."""

from citewell_common.main import run_command
from citewell_gateway.app import SERVICE

if __name__ == "__main__":
    run_command(SERVICE)
