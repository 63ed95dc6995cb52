"""The plain baseline: how strongly two genes' mean courses are correlated."""

import numpy as np
import pandas as pd

from grnjax.data.dataset import Dataset


def correlation_edges(data: Dataset) -> pd.DataFrame:
    """On the data's own scale, and for counts on the logarithmic one."""
    values = np.log1p(data.normalized()) if data.scale == "counts" else data.values
    means = data.by_point(values).mean().set_axis(data.genes, axis=1)
    table = means.corr().abs().fillna(0).rename_axis(index="source", columns="target")
    return table.stack().rename("confidence").reset_index().query("source != target")
