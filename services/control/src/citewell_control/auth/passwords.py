"""Hashes and verifies passwords with Argon2id."""

import asyncio
import secrets
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from citewell_contracts.problems import Conflict
from citewell_control.models.users import User

_HASHER = PasswordHasher()
# Each hash uses 64 MB, so a burst of sign-ins must be queued.
_EXECUTOR = ThreadPoolExecutor(2, "passwords")


def _compute_hash(password: str) -> str:
    return _HASHER.hash(unicodedata.normalize("NFKC", password))


@cache
def _get_dummy_hash() -> str:
    return _compute_hash(secrets.token_hex())


def _verify_hash(password_hash: str | None, password: str) -> bool:
    try:
        return _HASHER.verify(password_hash or _get_dummy_hash(), unicodedata.normalize("NFKC", password))
    except VerificationError:
        return False


async def hash_password(password: str) -> str:
    return await asyncio.wrap_future(_EXECUTOR.submit(_compute_hash, password))


async def verify_password(password_hash: str | None, password: str) -> bool:
    """Return whether `password` matches. A None hash takes equally long, so timing reveals no usernames."""
    return await asyncio.wrap_future(_EXECUTOR.submit(_verify_hash, password_hash, password))


def set_password_hash(user: User, password_hash: str) -> None:
    if user.issuer:
        raise Conflict("This user signs in through the OpenID provider. Change the password there.")
    user.password_hash = password_hash
