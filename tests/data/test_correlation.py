import numpy as np
import pandas as pd
import pytest

from grnjax.data.correlation import correlations


@pytest.mark.parametrize("missing", [0, 0.3, 0.6])
def test_correlations_with_gaps_are_those_of_pandas(missing):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(30, 2)) @ rng.normal(size=(2, 7)) + rng.normal(50, 0.3, (30, 7))
    values[:, -1] = 3
    table = pd.DataFrame(values).mask(rng.random(values.shape) < missing)
    expected = table.corr(min_periods=5).fillna(0).to_numpy()
    np.testing.assert_allclose(correlations(table, table.iloc[:, 2:]), expected[:, 2:], atol=1e-9)
