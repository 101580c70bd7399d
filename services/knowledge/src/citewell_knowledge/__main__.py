"""The entry point of `python -m citewell_knowledge`."""

from citewell_common.main import run_command
from citewell_knowledge.app import SERVICE

if __name__ == "__main__":
    run_command(SERVICE)
