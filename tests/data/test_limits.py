import gzip
import tracemalloc

import numpy as np
import openpyxl
import pytest

from grnjax import Dataset, InputError, read
from grnjax.data import limits
from grnjax.data.candidates import candidates


@pytest.mark.parametrize(
    ("pattern", "what"), [(b"0,", "cells"), (b"0\n", "rows"), (b"  ", "bytes")]
)
def test_a_small_archive_of_a_huge_table_is_refused_in_little_memory(file, pattern, what):
    path = file(gzip.compress(pattern * 5_000_000) * 101, "huge.csv.gz")
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=rf"huge\.csv\.gz holds more than [\d,]+ {what}"):
            read(path)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


def test_a_huge_file_is_refused_by_its_size(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(InputError, match="1,000,000,000 bytes"):
        read(tmp_path / "huge.csv")


def test_a_stray_cell_in_the_far_corner_of_a_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "time", 1
    book.save(tmp_path / "stray.xlsx")
    with pytest.raises(InputError, match="column XFD and row 1048576"):
        read(tmp_path / "stray.xlsx")


def test_too_many_genes_or_time_points(file):
    with pytest.raises(InputError, match="500,000 columns"):
        read(file("time" + ",g" * 600_000))
    with pytest.raises(InputError, match="5,001 time points"):
        read(file("time,A\n" + "".join(f"{t},1\n" for t in range(5001))))
    genes = tuple(f"g{k}" for k in range(5001))
    with pytest.raises(InputError, match="--top"):
        candidates(Dataset(genes, np.ones((2, 5001)), [0, 1], ["a", "a"], ["1", "1"]))
