"""Fits that are kept in a folder, under the names that `benchmarks.accuracy.table` gives them."""

import argparse
from pathlib import Path

import grnjax
from benchmarks.accuracy.table import SHORT
from benchmarks.common import parser
from grnjax.data.selection import ready_for_inference
from grnjax.method_names import METHODS
from grnjax.results.result import Method


def fit_parser(description: str | None, *, needs_data: bool = True) -> argparse.ArgumentParser:
    arguments = parser(description, needs_data=needs_data)
    arguments.add_argument("--method", choices=METHODS, default="path")
    arguments.add_argument("--short", action="store_true", help=f"use {SHORT}")
    arguments.add_argument("--fits", type=Path, help="a folder in which to keep and reuse fits")
    return arguments


def method_of(options: argparse.Namespace) -> Method:
    return getattr(grnjax, METHODS[options.method])(
        **SHORT[options.method] if options.short else {}
    )


def kept_fit(
    data: grnjax.Dataset,
    options: argparse.Namespace,
    name: str,
    regulators: list[str] | None = None,
) -> grnjax.Fit:
    """The fit that an earlier run left, whatever its settings were, or a new one."""
    path = options.fits and options.fits / f"{name}-{options.method}.nc"
    if path and path.exists() and (fit := grnjax.load(path)).data == ready_for_inference(data):
        return fit
    fit = grnjax.infer(data, method_of(options), regulators=regulators, progress=False)
    if path:
        fit.save(path)
    return fit
