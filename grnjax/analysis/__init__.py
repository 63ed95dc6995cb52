"""Judging a network against a known one."""
