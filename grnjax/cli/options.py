"""The options that several commands share, and the objects that they stand for."""

import atexit
import dataclasses
import gc
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

import grnjax
from grnjax.errors import InputError, listing, require
from grnjax.method_names import METHODS

DEFAULT_METHOD = "path"
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def option(text: str, metavar: str, panel: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel=panel, show_default=False)


Data = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="DATA...",
        help="Expression data: CSV, TSV, Excel or .h5ad. Several files are several experiments.",
        show_default=False,
    ),
]
Scale = Annotated[
    str | None,
    option("linear, log2, log10, ln, log2p1, log1p, neglog2 (ΔCt) or counts.", "S", "Input"),
]
Steady = Annotated[
    list[Path] | None,
    option("Samples without a time: experiment, each gene. Repeatable.", "FILE", "Input"),
]
Stimuli = Annotated[Path | None, option("Table: experiment, time, each stimulus.", "FILE", "Input")]
Interventions = Annotated[
    Path | None, option("Table: experiment, gene, remaining, kind.", "FILE", "Input")
]
Samples = Annotated[
    Path | None, option("Sample sheet: sample, experiment, replicate, time.", "FILE", "Input")
]
Design = Annotated[
    list[str] | None, option("The columns that tell courses apart, or none.", "A,B", "Input")
]
Layer = Annotated[str | None, option("AnnData's layer to read, or raw.", "NAME", "Input")]
Control = Annotated[str | None, option("The untreated experiment.", "EXPERIMENT", "Input")]
Genes = Annotated[Path | None, option("Keep the genes in this list.", "FILE", "Selection")]
Experiments = Annotated[str | None, option("Keep these experiments.", "A,B", "Selection")]
Top = Annotated[int | None, option("Keep the N genes that respond most.", "N", "Selection")]
FoldChange = Annotated[
    float | None, option("Keep genes that rise or fall at least X-fold.", "X", "Selection")
]
PValue = Annotated[
    float | None, option("Keep genes whose response has a p-value up to P.", "P", "Selection")
]
AdjustedPValue = Annotated[
    float | None, option("Keep responding genes at a false discovery rate of P.", "P", "Selection")
]
Regulators = Annotated[
    Path | None, option("The only genes that may regulate; always kept.", "FILE", "Selection")
]
Method = Annotated[str, option(f"{', '.join(METHODS)}. Default: {DEFAULT_METHOD}.", "M", "Method")]
Preset = Annotated[str | None, option("paper: the published settings.", "P", "Method")]
Chains = Annotated[int | None, option("Markov chains.", "N", "Method")]
Warmup = Annotated[int | None, option("Warm-up steps of each chain.", "N", "Method")]
Draws = Annotated[int | None, option("Draws of each chain.", "N", "Method")]
MaxSweeps = Annotated[
    int | None, option("The cap on sampling until the chains agree.", "N", "Method")
]
Resamples = Annotated[int | None, option("NetGenerator's refits.", "N", "Method")]
HalfLives = Annotated[
    Path | None, option("Table: gene, half_life in the data's time unit.", "FILE", "Method")
]
Prior = Annotated[
    list[Path] | None, option("Known edges, as a list or a matrix. Repeatable.", "FILE", "Input")
]
PriorScores = Annotated[
    list[Path] | None, option("The strengths of each --prior matrix.", "FILE", "Input")
]
Memory = Annotated[
    float | None, option("Take no more than this. Default: the machine's.", "GB", "Hardware")
]
Seed = Annotated[int, option("The same seed gives the same result. Default: 0.", "N")]
Force = Annotated[bool, typer.Option("--force", help="Replace an earlier result.")]


def gene_list(path: Path | None) -> list[str] | None:
    from grnjax.data.read import read_gene_list

    return None if path is None else read_gene_list(path)


def dataset_of(context: typer.Context, regulators: list[str] | None) -> "grnjax.Dataset":
    """The data that a command's input and selection options stand for."""
    given = context.params

    def named(*names: str) -> dict[str, Any]:
        return {name: given[name] for name in names}

    dataset = grnjax.read(
        list(given["data"] or ()) or None,
        steady=list(given["steady"] or ()) or None,
        design=",".join(given["design"]) if given["design"] else None,
        **named("scale", "stimuli", "interventions", "samples", "control", "layer"),
    )
    return dataset.select(
        genes=gene_list(given["genes"]),
        regulators=regulators,
        experiments=_experiment_names(given["experiments"], dataset.experiments),
        **named("top", "min_fold_change", "max_p_value", "max_adjusted_p_value"),
    )


def _experiment_names(text: str | None, known: Sequence[str]) -> list[str] | None:
    if text is None:
        return None
    return [text] if text in known else [name.strip() for name in text.split(",") if name.strip()]


def prior_of(context: typer.Context) -> "grnjax.Prior | None":
    files, scores = (list(context.params[name] or ()) for name in ("prior", "prior_scores"))
    require(files or not scores, "--prior-scores rates the matrix of a --prior. Give that too.")
    return grnjax.read_prior(files, scores=scores or None) if files else None


def method_of(context: typer.Context) -> Any:
    """The method that a command's method options stand for."""
    given = context.params
    names = "chains", "warmup", "draws", "max_sweeps", "resamples", "half_lives"
    return method_object(given["method"], given["preset"], **{name: given[name] for name in names})


def check_method(name: str) -> None:
    require(name in METHODS, f"There is no method {name!r}. Choose one of {listing(METHODS)}.")


def method_object(name: str, preset: str | None, **settings: object) -> Any:
    check_method(name)
    require(preset in (None, "paper"), f"There is no preset {preset!r}. The only one is paper.")
    kind = getattr(grnjax, METHODS[name])
    given = {setting: value for setting, value in settings.items() if value is not None}
    fields = {field.name for field in dataclasses.fields(kind)}
    for setting in given:
        if setting not in fields:
            own = listing(_flag(each) for each in settings if each in fields)
            raise InputError(f"--method {name} has no {_flag(setting)}. It takes {own}.")
    if preset is None:
        return kind(**given)
    require(hasattr(kind, "paper"), f"--method {name} has no --preset paper. Leave the option out.")
    return kind.paper(**given)


def _flag(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def prepare_jax() -> None:
    """Compile once across runs, and take only the GPU memory needed. The user's settings hold."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    # Imports and tracing make millions of objects that stay, which Python would scan over and over.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    grnjax.enable_cache()
