"""private_openblas.py FOLDER: makes a copy of SciPy's build of OpenBLAS that is ours alone.

Its file and its symbols get new names. Under the old ones the loader could give us SciPy's copy, or
give SciPy ours, and the number of threads is one setting for all who share a copy.
"""

import re
import shutil
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

PREFIX = "bk_private_"
LIBRARY = "libbk_openblas.so"


def make_copy(original: Path, folder: Path) -> None:
    library = original / "lib/libscipy_openblas.so"
    listing = ["nm", "--dynamic", "--defined-only", "--format=just-symbols", str(library)]
    symbols = subprocess.check_output(listing, text=True).split()
    usual = {symbol: symbol.removeprefix("scipy_") for symbol in symbols}

    include = shutil.copytree(original / "include", folder / "include", dirs_exist_ok=True)
    # With these macros, code that calls the usual names reaches this copy.
    macros = "".join(f"#define {name} {PREFIX}{name}\n" for name in usual.values())
    declarations = re.sub(r"\bscipy_", "", (include / "cblas.h").read_text())
    (include / "cblas.h").write_text(f"#define BK_PRIVATE_OPENBLAS\n{macros}{declarations}")

    names = folder / "names.txt"
    names.write_text("".join(f"{symbol} {PREFIX}{name}\n" for symbol, name in usual.items()))
    renamed = folder / "unfinished.so"
    subprocess.run(
        ["patchelf", "--rename-dynamic-symbols", names, "--output", renamed, library], check=True
    )
    subprocess.run(["patchelf", "--set-soname", LIBRARY, renamed], check=True)
    renamed.rename(folder / LIBRARY)


if __name__ == "__main__":
    installed = distribution("scipy-openblas32").locate_file("scipy_openblas32")
    make_copy(Path(str(installed)), Path(sys.argv[1]))
