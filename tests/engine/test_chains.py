import jax
import numpy as np
import pytest

from grnjax.engine import checkpoint, hardware
from grnjax.engine.job import Job
from grnjax.engine.lanes import Lanes
from grnjax.engine.progress import progress_bar
from grnjax.engine.refits import refit_all
from tests.engine.walk import TRACES, interrupting_after, staged_run, walk

pytestmark = pytest.mark.usefixtures("x64")


def sample(chains, steps, thin=1):
    chains.reach(steps, thin=thin)
    return chains.records["x"]


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "LEAST_SECONDS", 0)
    monkeypatch.setattr(checkpoint, "_TIME_SHARE", np.inf)
    return tmp_path / "run" / "checkpoint.npz"


def test_a_chain_is_its_kernel_applied_step_by_step():
    key = jax.random.split(jax.random.key(0), 7)[4]
    states = [jax.random.normal(jax.random.fold_in(key, 0), (2,))]
    for step in range(1, 6):
        states.append(0.999 * states[-1] + jax.random.normal(jax.random.fold_in(key, step), (2,)))
    np.testing.assert_allclose(sample(walk(), 5)[4], states[1:])


@pytest.mark.parametrize("lockstep", [False, True])
def test_draws_depend_on_the_seed_alone(lockstep, monkeypatch):
    expected = sample(walk(), 620)
    monkeypatch.setattr(hardware, "in_lockstep", lambda: lockstep)
    chains = walk(at_once=3)
    chains.reach(20)
    thinned = sample(chains, 620, thin=2)
    assert thinned.dtype == np.float64
    np.testing.assert_allclose(thinned, expected[:, 21::2], atol=1e-9)
    np.testing.assert_allclose(chains.states, expected[:, -1], atol=1e-9)
    assert not np.allclose(sample(walk(seed=1), 620), expected)
    assert not np.allclose(expected[0], expected[1])


def test_chunks_of_any_length_share_one_trace():
    chains = walk()
    chains.reach(1)
    TRACES.clear()
    chains.reach(8)
    chains.reach(758, thin=3)
    assert not TRACES


@pytest.mark.parametrize("steps", [5, 20, 400, 919])
def test_an_interrupted_run_resumes_to_the_same_draws(file, steps):
    expected = staged_run()
    with pytest.raises(KeyboardInterrupt):
        staged_run(interrupting_after(steps), checkpoint=file)
    assert 0 < walk(checkpoint=file).steps <= steps
    advanced = []
    np.testing.assert_array_equal(staged_run(advanced.append, checkpoint=file), expected)
    assert sum(advanced) == 920
    assert walk(checkpoint=file).steps == 920


def test_a_damaged_checkpoint_is_not_trusted(file, caplog):
    expected = staged_run(checkpoint=file)
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)
    np.testing.assert_array_equal(staged_run(checkpoint=file), expected)
    assert "starts anew" in caplog.text


def test_a_full_disk_does_not_end_the_run(file, caplog, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "savez", full)
    np.testing.assert_array_equal(staged_run(checkpoint=file), staged_run())
    assert caplog.text.count("without checkpoints") == 1
    assert not list(file.parent.iterdir())


def test_a_short_run_writes_nothing(tmp_path):
    staged_run(checkpoint=tmp_path / "checkpoint.npz")
    assert not list(tmp_path.iterdir())


def test_refits_resume_without_redoing_what_was_saved(file):
    items, seen, job = np.arange(30.0), [], Job(checkpoint=file)

    def work(item):
        seen.append(item)
        return {"square": item**2}

    def run(advance):
        return refit_all(work, items, {"square": np.ones(1)}, Lanes(30, 1), job, advance)

    with pytest.raises(KeyboardInterrupt):
        run(interrupting_after(10))
    seen.clear()
    np.testing.assert_array_equal(run(lambda count: None)["square"], items**2)
    assert seen == list(items[8:])


def test_progress_goes_to_standard_error(capsys):
    with progress_bar("Sampling", 5, True) as advance:
        walk().reach(5, advance=advance)
    shown = capsys.readouterr()
    assert "100%" in shown.err
    assert not shown.out


def test_the_time_left_is_shown_when_one_step_takes_minutes(capsys, monkeypatch):
    now = 0
    monkeypatch.setattr("rich.console.monotonic", lambda: now)
    with progress_bar("Sampling", 10, True) as advance:
        for _ in range(3):
            now += 300
            advance(1)
    assert "0:35:00" in capsys.readouterr().err
