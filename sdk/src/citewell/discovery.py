"""Finds the server's URL and API key: in arguments, then in the environment, then in the home directory."""

import json
import os
from pathlib import Path

import platformdirs

from citewell.errors import NotConfigured

CLIENT_FILE = "client.json"


def get_home_directory() -> Path:
    """Return the directory of the local stack that `citewell up` runs."""
    is_root = os.name == "posix" and os.geteuid() == 0
    default = "/var/lib/citewell" if is_root else platformdirs.user_data_dir("citewell")
    return Path(os.environ.get("CITEWELL_HOME") or default).expanduser().resolve()


def read_client_file(home: Path) -> tuple[str, str]:
    """Return the URL and the administrator's API key of the stack in `home`."""
    path = home / CLIENT_FILE
    try:
        config = json.loads(path.read_bytes())
        return config["url"], config["apiKey"]
    except FileNotFoundError:
        cause = f"{path} does not exist"
    except (OSError, ValueError, LookupError, TypeError):
        cause = f"{path} cannot be read"
    raise NotConfigured(
        f"No server is configured: {cause}. Run `citewell up`, or set CITEWELL_URL and CITEWELL_API_KEY."
    )


def find_server(url: str | None, api_key: str | None) -> tuple[str, str]:
    """Return `url` and `api_key`, with missing values taken from the environment or the local stack."""
    url = (url or os.environ.get("CITEWELL_URL", "")).strip().rstrip("/")
    api_key = (api_key or os.environ.get("CITEWELL_API_KEY", "")).strip()
    if not (url and api_key):
        local_url, local_api_key = read_client_file(get_home_directory())
        if url and url != local_url:
            # The local administrator's key must never be sent to another server.
            raise NotConfigured(f"No API key is configured for {url}. Set CITEWELL_API_KEY.")
        url, api_key = local_url, api_key or local_api_key
    if not (api_key.isascii() and api_key.isprintable()):
        raise NotConfigured("The API key contains non-ASCII or control characters. Copy it again.")
    return url, api_key
