"""What the benchmark scripts share: their arguments and where their results go."""

import argparse
import json
import os
import platform
from pathlib import Path

import jax

from grnjax.engine.hardware import usable_cores


def _made_folder(name: str) -> Path:
    Path(name).mkdir(parents=True, exist_ok=True)
    return Path(name)


def parser(description: str | None, *, needs_data: bool = True) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument(
        "--out", type=_made_folder, default=str(Path(__file__).parent / "results")
    )
    if needs_data:
        folder = os.environ.get("GRNJAX_DATA")
        arguments.add_argument(
            "--data", type=Path, default=folder, required=not folder, help="the public data sets"
        )
    return arguments


def hardware() -> str:
    host = f"{usable_cores()} {platform.machine()} cores"
    return host if jax.default_backend() == "cpu" else f"{jax.devices()[0].device_kind}, {host}"


def write_json(folder: Path, name: str, results: object) -> None:
    record = {"hardware": hardware(), "jax": jax.__version__, "results": results}
    (folder / f"{name}.json").write_text(json.dumps(record, indent=1, default=float))
