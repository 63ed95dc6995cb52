"""Says in plain words whether a NetGenerator run can be trusted."""

import numpy as np
import xarray as xr

from grnjax.errors import listing
from grnjax.methods.netgenerator.search import Outcome
from grnjax.results.result import Diagnosis, Result

_POORLY_EXPLAINED = 0.5


def diagnose(
    result: Result, details: xr.Dataset, outcomes: Outcome, poles: np.ndarray
) -> Diagnosis:
    """`outcomes` and `poles` hold the nominal fit first."""
    resamples, failed = len(poles) - 1, int(np.sum(~outcomes.solved[1:]))
    chosen = result.edges.loc[result.edges["selected"], "confidence"]
    poor = details["gene"].values[~(details["explained"].values >= _POORLY_EXPLAINED)]
    figures = {
        "error": float(details["total_error"]),
        "slowest_pole": float(poles[0]),
        "poorly_explained_genes": len(poor),
        "failed_resamples": failed,
        "unstable_resamples": int(np.sum(poles[1:] >= 0)),
        "unconverged_resamples": int(np.sum(~outcomes.converged[1:])),
    }
    faults: list[str] = []
    notes: list[str] = []
    if poles[0] >= 0:
        faults.append(
            f"The model is unstable (a pole at {poles[0]:+.3g}), so its simulations run away; "
            "joint=True keeps it stable."
        )
    if len(poor):
        (faults if 2 * len(poor) > details.sizes["gene"] else notes).append(
            f"It explains less than half of the response of {listing(poor)}. Such genes may be "
            "mostly noise, or follow something that the data or a linear model lack."
        )
    if not outcomes.converged[0]:
        notes.append("The optimiser reached its step limit, so the weights may not be the best.")
    if failed:
        faults.append(f"{failed} of {resamples} resamples could not be solved and are left out.")
    if figures["unstable_resamples"]:
        notes.append(f"{figures['unstable_resamples']} of {resamples} refits are unstable.")
    if not resamples:
        notes.append("Without resamples, an edge's confidence says only whether it is selected.")
    elif len(chosen):
        figures["mean_frequency"] = float(chosen.mean())
        notes.append(
            f"{np.sum(chosen > 0.5)} of its {len(chosen)} edges recur in more than half of the "
            f"{resamples - failed} refits."
        )
    fit = (
        f"The {'' if poles[0] >= 0 else 'stable '}model has an error of J = {figures['error']:.3g} "
        f"over {details.sizes['gene']} genes."
    )
    opening = ["Do not rely on this fit."] if faults else []
    return Diagnosis(not faults, " ".join([*opening, fit, *faults, *notes]), figures)
