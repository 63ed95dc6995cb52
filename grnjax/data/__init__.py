"""Datasets, priors and their readers. Nothing here needs JAX."""
