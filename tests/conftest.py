import os
import subprocess
import sys
from pathlib import Path

import jax
import pytest

# Most of the tests' time goes to compiling. The package asks for these options itself where it
# gains by them; here they hold for the tests' own programs too.
QUICK_FLAGS = (
    "--xla_cpu_use_fusion_emitters=false --xla_backend_optimization_level=1 "
    "--xla_llvm_disable_expensive_passes=true"
)


def pytest_configure():
    """XLA aborts on a flag that it does not know, so another process tries them first."""
    if "XLA_FLAGS" not in os.environ:
        probe = [sys.executable, "-c", "import jax; jax.devices('cpu'); jax.jit(abs)(1)"]
        known = subprocess.run(probe, env=os.environ | {"XLA_FLAGS": QUICK_FLAGS})
        os.environ["XLA_FLAGS"] = QUICK_FLAGS * (known.returncode == 0)


@pytest.fixture(scope="session")
def public_data():
    """The folder of public benchmark data, which the repository does not carry."""
    folder = os.environ.get("GRNJAX_DATA")
    if not folder:
        pytest.skip("set GRNJAX_DATA to the folder of public benchmark data to run this test")
    return Path(folder)


@pytest.fixture
def x64():
    with jax.enable_x64(True):
        yield


@pytest.fixture
def unoptimised():
    """For a test whose programs take far longer to compile than to run."""
    before = jax.config.values["jax_disable_most_optimizations"]
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", before)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and jax.default_backend() != "gpu":
        pytest.skip("needs a GPU")
