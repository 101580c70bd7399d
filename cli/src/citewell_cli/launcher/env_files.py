"""Reads and writes files of NAME=value lines as Compose and kustomize do: without quoting or expansion."""

from collections.abc import Mapping
from pathlib import Path

from citewell_cli import paths


def read_variables(directory: Path, name: str) -> dict[str, str]:
    text = (directory / f"{name}.env").read_text(encoding="utf-8-sig")
    lines = (line.strip() for line in text.splitlines())
    return dict(line.split("=", 1) for line in lines if "=" in line and not line.startswith("#"))


def write_variables(directory: Path, name: str, variables: Mapping[str, str]) -> None:
    text = "".join(f"{key}={value}\n" for key, value in variables.items())
    paths.write_private_file(directory / f"{name}.env", text)
