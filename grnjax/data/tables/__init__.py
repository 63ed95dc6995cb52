"""From files and DataFrames to cells, and from cells to numbers, times and names."""
