"""The latent-path method: Hill dynamics, whose edges are sampled and paths integrated out."""

from grnjax.methods.path.method import LatentPath

__all__ = ["LatentPath"]
