"""Arrays in NPY, NPZ, MAT and WAV files, read a slice at a time."""

import shutil
import tempfile
import weakref
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from loihi_eig.files.source import Chunk, Options, Source

Shape = tuple[int, ...]
MATLAB_NUMBERS = ("double", "single", "logical", "int", "uint")


@contextmanager
def decoding(title: object) -> Iterator[None]:
    """The libraries raise all sorts on a file that has gone wrong."""
    try:
        yield
    except Exception as error:
        raise ValueError(
            f"{title} cannot be read: {str(error).rstrip('.')}. It may be cut short, or not of "
            "the kind that its name says."
        ) from error


class Array(Source):
    """``opened()`` gives something to slice. ``turned`` says that its rows are the channels."""

    def __init__(
        self, title: str, opened: Callable[[], Any], options: Options, turned: bool = False
    ) -> None:
        self.opened, self.turned = opened, turned != bool(options.transpose)
        self.stand_ins = [float(text) for text in options.na or () if is_float(text)]
        with decoding(title):
            shape, dtype = (array := opened()).shape, array.dtype
        if dtype.kind not in "biuf":
            raise ValueError(f"{title} holds {dtype}. Save it as an array of real numbers.")
        if len(shape) not in (1, 2) or 0 in shape:
            raise ValueError(f"{title} has the shape {shape}. Give it (samples, channels).")
        self.n_rows, width = (*shape, 1)[:2][:: -1 if self.turned and len(shape) == 2 else 1]
        super().__init__(title, [""] * width)
        if width > self.n_rows > 1:
            self.remarks.append("If the rows are channels and not samples, add --transpose.")

    def chunks(self, size: int) -> Iterator[Chunk]:
        for start in range(0, self.n_rows, size):
            rows = slice(start, min(start + size, self.n_rows))
            with decoding(self.title):
                array = self.opened()  # anew, or every page of a mapped file would stay in memory
                part = array[:, rows].T if self.turned and len(array.shape) == 2 else array[rows]
                values = np.array(part, float, order="C").reshape(rows.stop - start, -1)
            values[np.isin(values, self.stand_ins)] = np.nan
            yield Chunk(values, np.arange(start, rows.stop) + 1)


def is_float(text: str) -> bool:
    return text.lstrip("+-").replace(".", "", 1).isdecimal()


def mapped(path: Path) -> Callable[[], np.ndarray]:
    return lambda: np.lib.format.open_memmap(path, "r")


def choose(path: Path, name: str | None, shapes: Mapping[str, Shape]) -> str:
    """The array named, or else the only one that could be the data."""
    tables = [key for key, shape in shapes.items() if sum(n > 1 for n in shape) > 1]
    lists = [key for key, shape in shapes.items() if np.prod(shape) > 1]
    if name is not None and name in shapes:
        return name
    if name is None and len(candidates := tables or lists) == 1:
        return candidates[0]
    if not shapes:
        raise ValueError(f"{path} holds no array of numbers. Save one at its top level.")
    listed = ", ".join(f"{key} {shape}" for key, shape in list(shapes.items())[:12])
    cause = "holds several arrays" if name is None else f"has no array {name!r}"
    raise ValueError(f"{path} {cause}. Name one as {path}:NAME, out of {listed}.")


def npy(path: Path, name: str | None, options: Options) -> Source:
    return Array(str(path), mapped(path), options)


def npz(path: Path, name: str | None, options: Options) -> Source:
    with decoding(path), zipfile.ZipFile(path) as archive:
        members = [member for member in archive.namelist() if member.endswith(".npy")]
        shapes = {member.removesuffix(".npy"): shape_of(archive, member) for member in members}
    name, folder = choose(path, name, shapes), tempfile.TemporaryDirectory(prefix="loihi-eig-")
    unpacked = Path(folder.name, "array.npy")
    with decoding(path), zipfile.ZipFile(path) as archive, unpacked.open("wb") as file:
        shutil.copyfileobj(archive.open(f"{name}.npy"), file)
    array = Array(f"{path}:{name}", mapped(unpacked), options)
    weakref.finalize(array, folder.cleanup)
    return array


def shape_of(archive: zipfile.ZipFile, member: str) -> Shape:
    with archive.open(member) as file:
        if np.lib.format.read_magic(file) == (1, 0):
            return np.lib.format.read_array_header_1_0(file)[0]
        return np.lib.format.read_array_header_2_0(file)[0]


def mat(path: Path, name: str | None, options: Options) -> Source:
    import h5py
    from scipy.io import loadmat, whosmat

    is_hdf5 = h5py.is_hdf5(path)  # MATLAB's version 7.3, which stores each array transposed
    with decoding(path):
        if is_hdf5:
            file = h5py.File(path)
            listing = [
                (key, item.shape[::-1], np.bytes_(item.attrs.get("MATLAB_class", "int")).decode())
                for key, item in file.items()
                if isinstance(item, h5py.Dataset)
            ]
        else:
            listing = whosmat(path)
    shapes = {key: shape for key, shape, kind in listing if kind.startswith(MATLAB_NUMBERS)}
    name = choose(path, name, shapes)
    with decoding(path):
        array = file[name] if is_hdf5 else loadmat(path, variable_names=[name])[name]
    is_row = shapes[name][0] == 1 and not options.transpose  # MATLAB has no flat arrays
    return Array(f"{path}:{name}", lambda: array, options, turned=is_hdf5 != is_row)


class Sound(Source):
    """Full scale is ±1, whatever the bits."""

    def __init__(self, path: Path) -> None:
        import soundfile

        with decoding(path):
            self.file = soundfile.SoundFile(path)
        super().__init__(str(path), [""] * self.file.channels)

    def chunks(self, size: int) -> Iterator[Chunk]:
        with decoding(self.title):
            self.file.seek(0)
            for i, values in enumerate(self.file.blocks(size, always_2d=True)):
                yield Chunk(values, i * size + 1 + np.arange(len(values)))


def wav(path: Path, name: str | None, options: Options) -> Source:
    return Sound(path)
