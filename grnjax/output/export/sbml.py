"""One model of a result as SBML."""

import jax
import numpy as np

from grnjax.data.design import Schedule
from grnjax.data.scale import LOG_SCALES
from grnjax.output.curves import usual_summary
from grnjax.output.export.document import Document
from grnjax.output.export.equations import write_equations
from grnjax.results.result import Result, Summary
from grnjax.results.scenario import Scenario
from grnjax.results.simulation import chosen_models, ensemble_of


def sbml_text(result: Result, summary: Summary | None, experiment: str | None) -> str:
    """The model that `simulate` runs for this summary and experiment, with its start at time 0."""
    data, summary = result.modelled, summary or usual_summary(result)
    _, batch, initial, conditions, start = ensemble_of(
        result, chosen_models(result, summary, None), Scenario(experiment)
    )
    model = jax.tree.map(lambda leaf: leaf[0], batch)
    with jax.enable_x64(True):
        levels = np.asarray(model.levels(model.start(initial[0], conditions)))

    document = Document(f"grnjax {result.dynamics} model ({summary})", data.time_unit)
    genes = [document.species(*each) for each in zip(data.genes, levels, strict=True)]
    stimuli = _write_stimuli(document, data.stimuli.names, conditions.schedule, start)
    write_equations(model, document, genes + stimuli, conditions)
    if model.on_concentrations and data.scale in LOG_SCALES:
        unit, pseudocount = LOG_SCALES[data.scale]
        for gene in genes[: len(result.data.genes)]:
            observed = document.parameter(f"{data.scale}_{gene}", 0, constant=False)
            document.define(observed, f"{unit!r} * ln({gene} + {pseudocount})")
    meaning = "concentrations" if model.on_concentrations else "levels on the data's own scale"
    setting = "with every stimulus off" if experiment is None else f"in experiment {experiment}"
    return document.text(
        f"The {summary} model of a grnjax fit, {setting}. Species are {meaning}. "
        f"Time 0 is the data's time {start:g}."
    )


def _write_stimuli(
    document: Document, names: tuple[str, ...], schedule: Schedule, start: float
) -> list[str]:
    stimuli = [
        document.parameter(name, dose, constant=False)
        for name, dose in zip(names, schedule.at(start), strict=True)
    ]
    for time in schedule.switches[schedule.switches > start]:
        document.switch(time - start, dict(zip(stimuli, schedule.at(time), strict=True)))
    return stimuli
