"""Separates the YAML or TOML front matter of a Markdown file from its body."""

import re
import tomllib
from typing import Any

import yaml

_MAX_FRONT_MATTER_LENGTH = 100_000
# The first line that is not blank or a comment must be a key. Otherwise, `---` is a horizontal rule.
_YAML_PATTERN = re.compile(
    r"""\s*---[ \t]*\n((?:[ \t]*(?:#.*)?\n)*+["']?[\w-][\w .-]{0,40}["']?:(?:.*\n)+?)(?:---|\.\.\.)[ \t]*(?:\n|\Z)"""
)
_TOML_PATTERN = re.compile(r"\s*\+\+\+[ \t]*\n((?:.*\n)*?)\+\+\+[ \t]*(?:\n|\Z)")
_PROPERTY_PATTERN = re.compile(r"^([\w-]+)[ \t]*[:=](.*)$", re.MULTILINE)


def split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """Return the front matter's properties, and `text` with blank lines instead of the front matter."""
    head = text[:_MAX_FRONT_MATTER_LENGTH]
    match = _YAML_PATTERN.match(head) or _TOML_PATTERN.match(head)
    if not match:
        return {}, text
    try:
        is_yaml = match.re is _YAML_PATTERN
        properties = _load_yaml(match[1]) if is_yaml else tomllib.loads(match[1])
    except (yaml.YAMLError, ValueError):
        # Site generators accept values that YAML does not, such as an unquoted title with a colon.
        properties = {name: value.strip().strip("\"'") for name, value in _PROPERTY_PATTERN.findall(match[1])}
        if 2 * len(properties) < len(re.findall(r"(?m)^\w", match[1])) + 1:
            return {}, text
    if not isinstance(properties, dict):
        return {}, text
    body = "\n" * match[0].count("\n") + text[match.end() :]
    return properties, body


def _load_yaml(source: str) -> object:
    """Load `source`, but keep a value as text if its type would change it, as with `00731`, `1.10` and `NO`."""
    values, texts = yaml.safe_load(source), yaml.load(source, yaml.BaseLoader)
    if not isinstance(values, dict):
        return values
    for key, value in values.items():
        text = texts.get(key, value)
        if isinstance(value, list) or (
            isinstance(value, int | float) and str(value).lower() != str(text).lower()
        ):
            values[key] = text
    return values
