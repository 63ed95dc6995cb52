from typing import NamedTuple

import equinox as eqx
import jax
import numpy as np
import pytest

from grnjax.engine import programs

TRACES = []


class Powers(eqx.Module):
    base: np.ndarray
    exponent: int = eqx.field(static=True)


class Outcome(NamedTuple):
    total: np.ndarray
    parts: dict


def summed(powers, negated):
    TRACES.append(1)
    parts = powers.base**powers.exponent * (-1 if negated else 1)
    return Outcome(parts.sum(), {"each": parts})


def new_run(base=(1.0, 2.0), exponent=2, negated=False):
    """The outcome and whether it was traced, with nothing kept in memory from the run before."""
    TRACES.clear()
    work = jax.jit(lambda powers: programs.call(summed, powers, negated))
    return work(Powers(np.array(base), exponent)), bool(TRACES)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "folder", tmp_path / "cache")
    assert new_run()[1]
    return programs.folder


def test_other_values_of_the_same_shapes_are_not_traced_again():
    outcome, traced = new_run(base=(3.0, 4.0))
    assert not traced
    assert outcome.total == 25
    assert outcome.parts["each"].tolist() == [9, 16]


@pytest.mark.parametrize(
    ("change", "total"),
    [
        ({"base": (1.0, 2.0, 3.0)}, 14),
        ({"base": (1, 2)}, 5),
        ({"exponent": 3}, 9),
        ({"negated": True}, -5),
    ],
)
def test_other_shapes_types_or_constants_get_their_own_program(change, total):
    outcome, traced = new_run(**change)
    assert traced
    assert outcome.total == total


def test_changed_source_or_libraries_get_their_own_program(tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "_code", programs._code.__wrapped__)
    monkeypatch.setattr(programs, "_PACKAGE", tmp_path)
    for text in ("rate = 1", "rate = 2"):
        (tmp_path / "model.py").write_text(text)
        assert [new_run()[1], new_run()[1]] == [True, False]
    monkeypatch.setattr(programs, "version", lambda name: "99")
    assert new_run()[1]


def test_a_damaged_file_is_replaced(folder):
    (file,) = folder.iterdir()
    file.write_bytes(file.read_bytes()[:200])
    assert [new_run()[1], new_run()[1]] == [True, False]


def test_a_folder_that_cannot_be_written_only_costs_the_tracing(folder, monkeypatch):
    monkeypatch.setattr(programs, "folder", next(folder.iterdir()) / "below a file")
    assert new_run()[0].total == 5
