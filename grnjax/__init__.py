"""Signed gene regulatory networks and dynamic models from time-course expression data."""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from grnjax.api.fit import Fit as Fit
    from grnjax.api.fit import load as load
    from grnjax.api.infer import infer as infer
    from grnjax.data.dataset import Dataset as Dataset
    from grnjax.data.prior import Prior as Prior
    from grnjax.errors import InputError as InputError

# Names load on first use, so that importing the package does not wait for JAX.
_HOMES = {
    "Dataset": "data.dataset",
    "Fit": "api.fit",
    "InputError": "errors",
    "Prior": "data.prior",
    "infer": "api.infer",
    "load": "api.fit",
}
__all__ = list(_HOMES)
__version__ = version("grnjax")


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'grnjax' has no attribute {name!r}")
    return getattr(import_module(f"grnjax.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
