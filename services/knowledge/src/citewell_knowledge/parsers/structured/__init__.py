"""Parsers that convert XML, YAML and TOML to `path: value` records."""
