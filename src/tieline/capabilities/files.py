"""Which files a call may read and write."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from tieline.common.errors import InputError


@dataclass(frozen=True)
class Files:
    root: Path | None = None  # if set, no path may lead out of this folder
    overwrite: bool = True  # only a command that names its output may replace a file
    discard_output: bool = False  # a replay writes nothing

    def path(self, name: str | Path) -> Path:
        if "\0" in str(name):
            raise InputError("A file name cannot hold a null character.")
        if self.root is None:
            return Path(name).expanduser()
        root = self.root.resolve()
        path = (root / name).resolve()  # links are followed before the test
        if not path.is_relative_to(root):
            raise InputError(
                f"{name} is outside the working folder. Move the file there, or start with --root."
            )
        return path

    def write(self, name: str | Path, writer: Callable[[Path], object], study: Path | None) -> None:
        """Have `writer` fill a temporary file, which then takes its place whole."""
        path = self.path(name)
        try:
            if not self.discard_output and path.exists():
                if study is not None and path.samefile(study):
                    raise InputError(f"{name} is the study itself. Choose another name.")
                if not self.overwrite:
                    raise InputError(f"{name} exists already. Choose another name.")
            with TemporaryDirectory(dir=None if self.discard_output else path.parent) as folder:
                draft = Path(folder, path.name)
                writer(draft)
                if not self.discard_output:
                    draft.replace(path)
        except OSError as error:
            raise InputError(
                f"{name} cannot be written: {error.strerror}. Check the folder and its free space."
            ) from error
