"""Sizes above which input is refused. docs/data.md lists them."""

from grnjax.errors import InputError

FILE_BYTES = 1_000_000_000
"""After decompression."""
CELLS = 100_000_000
ROWS = 10_000_000
GENES = 500_000
TIME_POINTS = 5_000
"""In one experiment."""
NETWORK_GENES = 5_000
"""In one inference, whose matrices grow with the square."""


def check_bytes(size: int, name: object) -> None:
    _check(size, FILE_BYTES, "bytes", name)


def check_rows(count: int, name: object) -> None:
    _check(count, ROWS, "rows", name)


def check_columns(count: int, name: object) -> None:
    """Genes, and room for the design's columns."""
    _check(count - 10, GENES, "columns", name)


def check_cells(count: int, name: object) -> None:
    _check(count, CELLS, "cells", name)


def _check(count: int, most: int, what: str, name: object) -> None:
    if count > most:
        raise InputError(
            f"{name} holds more than {most:,} {what}, the most that is read. Keep only the genes "
            "and samples that you need."
        )
