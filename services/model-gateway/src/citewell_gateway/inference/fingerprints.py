"""Detects a provider that replaced an embedding model with another one of the same dimension.

A constant text is embedded along with each request, and its vector is compared with the first one ever received.
A periodic check would leave an interval with wrong search results, in which imports store incompatible vectors.
"""

import numpy as np

from citewell_common.db.database import Database
from citewell_contracts.gateway.inference import VectorSpaceMismatch
from citewell_gateway.inference import repository
from citewell_gateway.onnx.weights import FloatArray
from citewell_gateway.providers.connection import RemoteModel

# Stored fingerprints depend on this text, so it must not change.
FINGERPRINT_TEXT = "Quartz owls audit 73 violet harbours."
# Low enough to accept the numerical noise of other hardware, batch sizes and quantization.
_MIN_COSINE = 0.95
_STORED_DTYPE = "<f2"


async def verify_fingerprint(db: Database, model: RemoteModel, vector: FloatArray) -> None:
    """Raise `VectorSpaceMismatch` unless `vector`, the unit vector of `FINGERPRINT_TEXT`, is the stored one."""
    fingerprint = model.fingerprint or await repository.pin_fingerprint(
        db, model.id, vector.astype(_STORED_DTYPE).tobytes()
    )
    if (cosine := float(vector @ np.frombuffer(fingerprint, _STORED_DTYPE))) < _MIN_COSINE:
        raise VectorSpaceMismatch(
            model.connection.format_error(
                f"no longer serves the original model of instance {model.id}: the vectors of a reference text "
                f"have cosine similarity {cosine:.2f}, below {_MIN_COSINE}. Restore that model, or add a new "
                "instance and switch the knowledge bases to it"
            )
        )
