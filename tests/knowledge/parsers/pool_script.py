"""A script that parses the Markdown file in its first argument with a `ParserPool`."""

import asyncio
import sys
from pathlib import Path

from citewell_knowledge.parsers.options import ParseOptions
from citewell_knowledge.parsers.sandbox import ParserPool

if __name__ == "__main__":
    asyncio.run(ParserPool().parse_files([(Path(sys.argv[1]), "a.md", ParseOptions())]))
