"""From what the user typed to a source. A file's ending says which kind it is."""

from pathlib import Path

from loihi_eig.files import arrays
from loihi_eig.files.source import Options, Source
from loihi_eig.files.tables import TextTable

READERS = {".npy": arrays.npy, ".npz": arrays.npz, ".mat": arrays.mat, ".wav": arrays.wav}


def locate(argument: str) -> tuple[Path, str | None]:
    """The file, and the array that ``FILE.npz:NAME`` or ``FILE.mat:NAME`` names in it."""
    file, _, name = argument.rpartition(":")
    if file.lower().endswith((".npz", ".mat")) and not Path(argument).exists():
        return Path(file), name
    return Path(argument), None


def open_source(argument: str, options: Options) -> Source:
    path, name = locate(argument)
    if not path.is_file():
        cause = "is a folder or a pipe. Name a file" if path.exists() else "does not exist"
        raise FileNotFoundError(f"{path} {cause}.")
    reader = READERS.get(path.suffix.lower())
    return reader(path, name, options) if reader else TextTable(path, options)
