"""The commands. Each imports what it needs when it runs, so that --help is quick."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

import grnjax
from grnjax.cli import options as o
from grnjax.cli import uses
from grnjax.cli.destination import Destination
from grnjax.cli.options import option
from grnjax.cli.selftest import selftest

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"grnjax {grnjax.__version__}")
        raise typer.Exit


@app.callback()
def overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Signed gene regulatory networks and dynamic models from time-course expression data."""


@app.command()
def demo(
    out: Annotated[Path | None, option("Keep the data, the truth and the fit here.", "DIR")] = None,
    seed: o.Seed = 0,
    force: o.Force = False,
) -> None:
    """Simulate a small known network, infer it, and print the score."""
    from grnjax.cli import outputs

    names = [*outputs.FIT_FILES, "data.csv", "stimuli.csv", "truth.csv"]
    destination = None if out is None else Destination(out, names, force=force)
    o.prepare_jax()
    from grnjax.api.demo import run_demo

    fit, truth = run_demo(seed=seed, progress=True)
    if destination is not None:
        tables = {"data.csv": fit.data.to_frame(), "truth.csv": truth}
        if fit.data.stimuli.names:
            tables["stimuli.csv"] = fit.data.stimuli.to_frame()
        outputs.write_fit(fit, destination, tables)
    print(outputs.network_text(fit), grnjax.score(fit.edges(), truth), sep="\n\n")


@app.command()
def check(
    context: typer.Context,
    data: o.Data = None,
    csv: Annotated[bool, typer.Option("--csv", help="Print the data as the long table.")] = False,
    scale: o.Scale = None,
    steady: o.Steady = None,
    stimuli: o.Stimuli = None,
    interventions: o.Interventions = None,
    samples: o.Samples = None,
    design: o.Design = None,
    layer: o.Layer = None,
    control: o.Control = None,
    genes: o.Genes = None,
    experiments: o.Experiments = None,
    top: o.Top = None,
    min_fold_change: o.FoldChange = None,
    max_p_value: o.PValue = None,
    max_adjusted_p_value: o.AdjustedPValue = None,
    regulators: o.Regulators = None,
) -> None:
    """Say what was read, and how the design was understood."""
    from grnjax.data.tables.writing import csv_text

    dataset = o.dataset_of(context, o.gene_list(regulators))
    if csv:
        sys.stdout.write(csv_text(dataset.to_frame()))
    else:
        print(dataset.describe())


@app.command()
def infer(
    context: typer.Context,
    out: Annotated[Path, option("The folder for edges.csv, fit.nc and report.html.", "DIR")],
    data: o.Data = None,
    method: o.Method = o.DEFAULT_METHOD,
    preset: o.Preset = None,
    chains: o.Chains = None,
    warmup: o.Warmup = None,
    draws: o.Draws = None,
    max_sweeps: o.MaxSweeps = None,
    resamples: o.Resamples = None,
    half_lives: o.HalfLives = None,
    prior: o.Prior = None,
    prior_scores: o.PriorScores = None,
    scale: o.Scale = None,
    steady: o.Steady = None,
    stimuli: o.Stimuli = None,
    interventions: o.Interventions = None,
    samples: o.Samples = None,
    design: o.Design = None,
    layer: o.Layer = None,
    control: o.Control = None,
    genes: o.Genes = None,
    experiments: o.Experiments = None,
    top: o.Top = None,
    min_fold_change: o.FoldChange = None,
    max_p_value: o.PValue = None,
    max_adjusted_p_value: o.AdjustedPValue = None,
    regulators: o.Regulators = None,
    seed: o.Seed = 0,
    force: o.Force = False,
    memory: o.Memory = None,
    distributed: Annotated[
        bool,
        typer.Option(
            "--distributed",
            help="Share the work among the tasks of a SLURM job.",
            rich_help_panel="Hardware",
        ),
    ] = False,
) -> None:
    """Infer a network and its dynamics, and print the selected edges.

    The same command takes up a run that was interrupted.
    """
    from grnjax.cli import outputs

    destination = Destination(out, outputs.FIT_FILES, force=force)
    o.prepare_jax()
    settings, known = o.method_of(context), o.prior_of(context)
    allowed = o.gene_list(regulators)
    dataset = o.dataset_of(context, allowed)
    from grnjax.engine.processes import slurm_tasks

    try:
        with slurm_tasks() if distributed else nullcontext(0) as task:
            fit = grnjax.infer(
                dataset,
                settings,
                prior=known,
                regulators=allowed,
                seed=seed,
                checkpoints=out,
                memory_gb=memory,
            )
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from the last checkpoint.", file=sys.stderr)
        raise typer.Exit(130) from None
    if task == 0:
        outputs.write_fit(fit, destination, {})
        print(outputs.network_text(fit))


@app.command()
def validate(
    context: typer.Context,
    out: Annotated[Path, option("The folder for validation.txt and the tables behind it.", "DIR")],
    data: o.Data = None,
    folds: Annotated[
        int | None,
        option("Each holds out this part of the data. Default: 3; 4 for four courses.", "N"),
    ] = None,
    surrogates: Annotated[int, option("Data sets without regulation. Default: 3.", "N")] = 3,
    method: o.Method = o.DEFAULT_METHOD,
    preset: o.Preset = None,
    chains: o.Chains = None,
    warmup: o.Warmup = None,
    draws: o.Draws = None,
    max_sweeps: o.MaxSweeps = None,
    resamples: o.Resamples = None,
    half_lives: o.HalfLives = None,
    prior: o.Prior = None,
    prior_scores: o.PriorScores = None,
    scale: o.Scale = None,
    steady: o.Steady = None,
    stimuli: o.Stimuli = None,
    interventions: o.Interventions = None,
    samples: o.Samples = None,
    design: o.Design = None,
    layer: o.Layer = None,
    control: o.Control = None,
    genes: o.Genes = None,
    experiments: o.Experiments = None,
    top: o.Top = None,
    min_fold_change: o.FoldChange = None,
    max_p_value: o.PValue = None,
    max_adjusted_p_value: o.AdjustedPValue = None,
    regulators: o.Regulators = None,
    seed: o.Seed = 0,
    force: o.Force = False,
    memory: o.Memory = None,
) -> None:
    """Test a method on these data: predict what is held out, and count edges on surrogates."""
    from grnjax.cli import outputs

    destination = Destination(out, outputs.VALIDATION_FILES, force=force)
    o.prepare_jax()
    settings, known = o.method_of(context), o.prior_of(context)
    allowed = o.gene_list(regulators)
    validation = grnjax.validate(
        o.dataset_of(context, allowed),
        settings,
        prior=known,
        regulators=allowed,
        folds=folds,
        surrogates=surrogates,
        seed=seed,
        memory_gb=memory,
    )
    outputs.write_validation(validation, destination)
    print(validation)


@app.command()
def score(
    edges: Annotated[Path, typer.Argument(help="edges.csv, or another tool's ranked list.")],
    gold: Annotated[Path, typer.Argument(help="The true edges.")],
    count_decay: Annotated[
        bool,
        typer.Option(
            "--count-decay", help="Count each gene's decay as an edge, as Weber et al. do."
        ),
    ] = False,
) -> None:
    """Score a ranked list of edges against a gold standard."""
    print(grnjax.score(edges, gold, count_decay=count_decay))


for command in (uses.simulate, uses.suggest, uses.compare, uses.export, selftest):
    app.command()(command)
