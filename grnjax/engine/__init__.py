"""Runs a batch of chains or refits. Knows no biology."""
