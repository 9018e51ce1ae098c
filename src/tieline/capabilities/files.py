"""Which files a call may read and write."""

import os
import shutil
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
        try:
            path = Path(name).expanduser()
            if self.root is None:
                return path
            root = self.root.resolve()
            path = _followed(root / path)  # links are followed before the test
        except (RuntimeError, OSError) as error:  # an unknown ~user, or a loop of links
            raise InputError(f"The path {name} leads nowhere. Check it.") from error
        if not path.is_relative_to(root):
            raise InputError(
                f"{name} is outside the working folder. Move the file there, or start with --root."
            )
        return path

    def write(self, name: str | Path, writer: Callable[[Path], object], study: Path | None) -> None:
        """Have `writer` fill a temporary file, which then takes its place whole."""
        try:
            if self.discard_output:
                with TemporaryDirectory() as folder:
                    writer(Path(folder, Path(name).name))
            else:
                _write_whole(self._destination(name, study), writer)
        except OSError as error:
            raise InputError(
                f"{name} cannot be written: {error.strerror}. Check the folder and its free space."
            ) from error

    def _destination(self, name: str | Path, study: Path | None) -> Path:
        path = self.path(name)
        if path.exists():
            if not path.is_file():
                raise InputError(f"{name} is a folder or a device. Name a file.")
            if study is not None and path.samefile(study):
                raise InputError(f"{name} is the study itself. Choose another name.")
            if not self.overwrite:
                raise InputError(f"{name} exists already. Choose another name.")
        return _followed(path)  # a link stays, and its target is replaced


class _NoFiles(Files):
    def path(self, name: str | Path) -> Path:
        raise InputError(
            f"{name} is not built in, and no file can be used: tieline was started at the top of "
            "the file system. Start it in another folder, or with --root FOLDER."
        )


def client_files(root: Path | None = None) -> Files:
    """What a model or an MCP client may use: one folder, in which it replaces nothing."""
    if root is None:
        here = Path.cwd()
        # Desktop clients start their servers in "/", which would confine nothing.
        return _NoFiles() if here == here.parent else Files(here, overwrite=False)
    if not (folder := Files().path(root)).is_dir():
        raise InputError(f"--root {root} is not a folder. Name the one that holds your cases.")
    return Files(folder, overwrite=False)


def _followed(path: Path) -> Path:
    """Unlike `Path.resolve`, it raises `OSError` for a loop of links."""
    return Path(os.path.realpath(path, strict=os.path.ALLOW_MISSING))


def _write_whole(path: Path, writer: Callable[[Path], object]) -> None:
    with TemporaryDirectory(dir=path.parent, prefix=".tieline-") as folder:
        draft = Path(folder, path.name)
        writer(draft)
        with draft.open("r+b") as stream:
            os.fsync(stream.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
