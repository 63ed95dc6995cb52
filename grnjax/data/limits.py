"""Sizes above which input is refused. docs/data.md lists them."""

FILE_BYTES = 1_000_000_000
"""After decompression."""
CELLS = 100_000_000
GENES = 500_000
TIME_POINTS = 5_000
"""In one experiment."""
NETWORK_GENES = 5_000
"""In one inference, whose matrices grow with the square."""
