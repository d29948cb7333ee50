"""A copy of the sources in which a file's date changes only with its contents.

Ninja goes by dates. A checkout that is sent to another machine for each run may arrive with new
ones, which would rebuild everything, or with fixed ones, which would hide an edit.
"""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def contents(path: Path) -> str | bytes | None:
    """A link's target or a file's bytes."""
    if path.is_symlink():
        return os.readlink(path)
    return path.read_bytes() if path.is_file() else None


def mirror(sources: Iterable[Path], folder: Path) -> None:
    """Leaves in `folder` a copy of each source, and nothing else."""
    named = {source.name: source for source in sources if source.name != "__pycache__"}
    if not folder.is_dir() or folder.is_symlink():
        remove(folder)
        folder.mkdir(parents=True)
    for copy in folder.iterdir():
        if copy.name not in named:
            remove(copy)
    for name, source in named.items():
        copy = folder / name
        if source.is_dir() and not source.is_symlink():
            mirror(source.iterdir(), copy)
        elif contents(source) != contents(copy):
            remove(copy)
            shutil.copy(source, copy, follow_symlinks=False)
