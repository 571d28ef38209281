"""One-dimensional ``.npy`` files written and read in pieces, so that their size never sits in memory."""

from pathlib import Path
from types import TracebackType
from typing import Any, Self

import numpy as np
from numpy.lib import format as npy
from numpy.typing import ArrayLike, DTypeLike, NDArray

from hippo_stdp.errors import InputError

CHUNK = 2**19


class ArrayWriter:
    """Appends to a ``.npy`` file whose length is not known beforehand."""

    def __init__(self, path: Path, dtype: DTypeLike) -> None:
        self.dtype = np.dtype(dtype)
        self.length = 0
        self.file = path.open("wb")
        self._write_header()

    def _write_header(self) -> None:
        # numpy pads the header so that the length can be rewritten in place.
        header = {"descr": npy.dtype_to_descr(self.dtype), "fortran_order": False, "shape": (self.length,)}
        npy.write_array_header_1_0(self.file, header)

    def append(self, values: ArrayLike) -> None:
        array = np.ascontiguousarray(values, dtype=self.dtype)
        self.file.write(array.data)
        self.length += len(array)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        with self.file:
            self.file.seek(0)
            self._write_header()


class ArrayFile:
    """Reads slices of a ``.npy`` file. Unlike a memory map, what was read does not stay resident."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            mapped = np.load(path, mmap_mode="r")
        except (OSError, ValueError, EOFError) as error:
            raise InputError(f"{path} is missing or damaged ({error}). Restore it from a copy, or run again.") from None
        self.dtype, self.length, self.offset = mapped.dtype, len(mapped), mapped.offset

    def __len__(self) -> int:
        return self.length

    def read(self, start: int = 0, stop: int | None = None) -> NDArray[Any]:
        count = (self.length if stop is None else min(stop, self.length)) - start
        return np.fromfile(self.path, self.dtype, max(count, 0), offset=self.offset + start * self.dtype.itemsize)
