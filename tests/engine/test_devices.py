"""Several devices and several processes, with the CPU standing in for both."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import grnjax
from tests.engine.walk import staged_run
from tests.support import ring_table

ROOT = Path(__file__).parents[2]
WALK = """
import os, jax, numpy as np
from pathlib import Path
from grnjax.engine import checkpoint, programs
from tests.engine.walk import interrupted_squares, staged_run, walk

if os.environ["SLURM_NTASKS"] != "1":
    jax.distributed.initialize(
        num_processes=2,
        process_id=int(os.environ["SLURM_PROCID"]),
        cluster_detection_method="deactivate",
    )
checkpoint.LEAST_SECONDS, checkpoint._TIME_SHARE = 0, np.inf
programs.folder = Path("programs")
file = Path(f"seen-by-{jax.process_index()}.npz")
with jax.enable_x64(True):
    walk(checkpoint=file).reach(11)
    assert walk(checkpoint=file).steps == 11
    np.save(f"{jax.process_index()}.npy", staged_run(at_once=1, checkpoint=file))
    np.save(f"squares-{jax.process_index()}.npy", interrupted_squares(17, Path("squares.npz")))
"""


def run_processes(code, folder, processes, devices):
    """As `srun` would start them, on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    environment = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    environment |= {
        "JAX_PLATFORMS": "cpu",
        "JAX_NUM_CPU_DEVICES": str(devices),
        "JAX_COORDINATOR_ADDRESS": address,
        "JAX_COORDINATOR_BIND_ADDRESS": address,
        "SLURM_JOB_ID": "1",
        "SLURM_STEP_NODELIST": "127.0.0.1",
        "SLURM_NTASKS": str(processes),
        "PYTHONPATH": str(ROOT),
    }
    started = [
        subprocess.Popen(
            [sys.executable, "-c", code],
            cwd=folder,
            env=environment | {"SLURM_PROCID": str(number), "SLURM_LOCALID": str(number)},
        )
        for number in range(processes)
    ]
    try:
        assert [each.wait(400) for each in started] == [0] * processes
    finally:
        for each in started:
            each.kill()


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize(("processes", "devices"), [(1, 3), (2, 2)])
def test_chains_and_refits_give_the_same_however_they_are_spread(tmp_path, processes, devices):
    run_processes(WALK, tmp_path, processes, devices)
    for number in range(processes):
        np.testing.assert_allclose(np.load(tmp_path / f"{number}.npy"), staged_run(), atol=1e-9)
        assert np.load(tmp_path / f"squares-{number}.npy").tolist() == [k**2 for k in range(17)]
    assert [path.name for path in tmp_path.glob("seen-by-*")] == ["seen-by-0.npz"]


def test_every_device_holds_its_share_of_the_lanes(tmp_path):
    code = """
import numpy as np
from grnjax.engine.lanes import Lanes

lanes, places = Lanes(12, at_once=2), []
scaled = lanes.compiled(lambda factor, item: factor * item)

def work(batch):
    outcome = scaled(lanes.shared(2), batch)
    places.append([(part.device.id, part.data.size) for part in outcome.addressable_shards])
    return outcome

assert lanes.map(work, np.arange(12)).tolist() == list(range(0, 24, 2))
assert places == [[(0, 2), (1, 2), (2, 2)]] * 2
"""
    run_processes(code, tmp_path, processes=1, devices=3)


@pytest.mark.slow
def test_two_processes_write_one_result_that_is_a_single_ones(tmp_path):
    ring_table().to_csv(tmp_path / "data.csv", index=False)
    code = """
import grnjax, grnjax.cli
grnjax.Fit.report = lambda fit, path: None
options = "--scale linear --chains 3 --warmup 40 --max-sweeps 80 --out run --distributed"
grnjax.cli.main(["infer", "data.csv", *options.split()])
"""
    run_processes(code, tmp_path, processes=2, devices=1)
    assert {path.name for path in (tmp_path / "run").iterdir()} == {
        "edges.csv",
        "fit.nc",
    }
    method = grnjax.LatentPath(chains=3, warmup=40, max_sweeps=80)
    alone = grnjax.infer(grnjax.read(tmp_path / "data.csv", scale="linear"), method, progress=False)
    pd.testing.assert_frame_equal(grnjax.load(tmp_path / "run/fit.nc").edges(), alone.edges())
