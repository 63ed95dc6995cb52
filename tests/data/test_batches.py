import numpy as np
import pandas as pd

from grnjax import read
from grnjax.data.batches import without_batch_offsets


def test_a_batch_of_counts_is_off_by_a_factor():
    course = np.array([100, 300, 1000, 10_000, 30_000])
    table = pd.concat(
        pd.DataFrame({"time": range(5), "batch": k, "A": k * course, "B": 70, "C": 500})
        for k in (1, 2)
    )
    corrected = without_batch_offsets(read(table, scale="counts"), "A method")
    np.testing.assert_allclose(corrected[:, 0], np.sqrt(2) * np.tile(course, 2), rtol=0.01)
