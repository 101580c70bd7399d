"""Encrypts and decrypts the files of a backup in the age format."""

import shutil
from collections.abc import Sequence
from typing import IO

import pyrage


def encrypt_stream(source: IO[bytes], target: IO[bytes], recipients: Sequence[str]) -> None:
    """Copy `source` to `target`, encrypted to the public keys `recipients` if there are any."""
    if recipients:
        pyrage.encrypt_io(source, target, [pyrage.x25519.Recipient.from_str(key) for key in recipients])
    else:
        shutil.copyfileobj(source, target)


def decrypt_stream(source: IO[bytes], target: IO[bytes], identities: Sequence[str]) -> None:
    """Copy `source` to `target`, decrypted with one of the private keys `identities` if there are any."""
    if identities:
        pyrage.decrypt_io(source, target, [pyrage.x25519.Identity.from_str(key) for key in identities])
    else:
        shutil.copyfileobj(source, target)
