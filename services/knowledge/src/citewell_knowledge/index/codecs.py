"""Encodes and decodes PostgreSQL arrays and `halfvec` values, bypassing psycopg's slower adapters."""

from collections.abc import Collection, Sequence
from functools import cache

import numpy as np
import orjson
import psycopg
from numpy.typing import NDArray
from pgvector import HalfVector
from psycopg.adapt import Dumper
from psycopg.pq import Format

Vectors = NDArray[np.float32]
"""One vector, or a matrix with one vector per row."""


def format_array_literal(items: Collection[int] | Collection[str]) -> str:
    """Format `items` as a PostgreSQL array literal. psycopg would inspect and quote each item in Python.

    JSON quoting equals array quoting, except that arrays have no escape sequences for control characters.
    """
    quoted = orjson.dumps(list(items)).decode()[1:-1]
    if "\\" in quoted:
        quoted = ",".join('"' + str(item).replace("\\", "\\\\").replace('"', '\\"') + '"' for item in items)
    return f"{{{quoted}}}"


@cache
def get_halfvec_dtype(dimensions: int) -> np.dtype[np.void]:
    """Return the layout of `halfvec_send` output: a 4-byte header, then big-endian 16-bit floats."""
    return np.dtype([("header", ">i4"), ("values", ">f2", (dimensions,))])


def decode_halfvecs(encoded_vectors: Sequence[bytes], dimensions: int) -> Vectors:
    """Decode `halfvec_send` values into a matrix with one row per vector."""
    return np.frombuffer(b"".join(encoded_vectors), get_halfvec_dtype(dimensions))["values"].astype(
        np.float32
    )


class Halfvec:
    """The value of a `%b::halfvec` placeholder. The server infers its type, so no OID lookup is needed."""

    def __init__(self, vector: Vectors) -> None:
        self.wire = HalfVector(vector).to_binary()


class _HalfvecDumper(Dumper):
    format = Format.BINARY

    def dump(self, obj: Halfvec) -> bytes:
        return obj.wire


psycopg.adapters.register_dumper(Halfvec, _HalfvecDumper)
