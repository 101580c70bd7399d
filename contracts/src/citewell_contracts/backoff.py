"""Exponential backoff, shared by the services and the SDK."""

import random

# Keeps the power from overflowing after very many failures.
_MAX_EXPONENT = 30


def compute_backoff(
    exponent: int, initial_seconds: float, max_seconds: float, jitter: tuple[float, float] = (1, 1)
) -> float:
    """Return `initial_seconds * 2**exponent`, capped at `max_seconds`, times a random factor in `jitter`."""
    return min(initial_seconds * 2.0 ** min(exponent, _MAX_EXPONENT), max_seconds) * random.uniform(*jitter)
