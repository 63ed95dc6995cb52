import io
from contextlib import chdir, redirect_stderr, redirect_stdout
from types import SimpleNamespace
from unittest import mock

import pytest

from grnjax.cli import main, options


def run(command, folder):
    """The command in this process, which keeps the test's own JAX settings."""
    out, err = io.StringIO(), io.StringIO()
    with (
        chdir(folder),
        redirect_stdout(out),
        redirect_stderr(err),
        mock.patch.object(options, "prepare_jax"),
        pytest.raises(SystemExit) as stop,
    ):
        main(command.split())
    return SimpleNamespace(code=stop.value.code, out=out.getvalue(), err=err.getvalue())
