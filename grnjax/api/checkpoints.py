"""Names a run's checkpoint after all that decides its result, so that no other run can take it."""

import hashlib
import json
import logging
from pathlib import Path

import numpy as np

from grnjax.data.files import check_destination

log = logging.getLogger("grnjax")

_PATTERN = "checkpoint-{}.npz"


def checkpoint_file(folder: Path, inputs: object) -> Path:
    """`inputs` is plain data, with NumPy arrays."""
    digest = hashlib.sha256(json.dumps(inputs, default=_digest).encode()).hexdigest()
    path = folder / _PATTERN.format(digest[:16])
    check_destination(folder, [path.name], force=True)
    for other in sorted(set(folder.glob(_PATTERN.format("*"))) - {path}):
        log.warning(
            "%s is from a run with other data, settings, seed or versions. It is not used, and "
            "stays until you delete it.",
            other,
        )
    return path


def _digest(value: object) -> object:
    array = np.asarray(value)
    return array.shape, array.dtype.str, hashlib.sha256(array.tobytes()).hexdigest()
