"""Names everything that an unpacked wheel holds, and its licence, in its notices and metadata."""

import re
import subprocess
import tomllib
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

TABLE = tomllib.loads(Path(__file__).with_name("licences.toml").read_text())
COMMON_LICENCES = Path("/usr/share/common-licenses")
PREFACE = """\
This wheel includes FFTW, which is under the GNU General Public License, version 2 or later. So
the wheel as a whole is under the GPL too, and at version 3 or later, since it also has code under
the Apache License 2.0. bktensor's own source is under the MIT licence, in the file LICENSE.

The wheel holds the software below. Each one's copyright and terms are in bundled/NAME.txt, and the
licences that those cite from /usr/share/common-licenses are in common/. The source of each Debian
package is at https://snapshot.debian.org/package/NAME/VERSION/, and that of the others is linked
from https://pypi.org/project/NAME/VERSION/.

This software is based in part on the work of the Independent JPEG Group and of the FreeType Team.

"""


@dataclass(frozen=True)
class Component:
    name: str
    version: str
    origin: str
    text: str

    @property
    def key(self) -> str:
        """Its name in licences.toml, where compilers have no version."""
        return re.sub(r"^(gcc|llvm-toolchain)-\d+$", r"\1", self.name)

    @property
    def licence(self) -> str:
        return str(TABLE["licences"][self.key])


def dpkg_query(*arguments: str) -> str:
    return subprocess.check_output(["dpkg-query", *arguments], text=True)


def from_debian(package: str) -> Component:
    source = dpkg_query("--show", "--showformat=${source:Package} ${source:Version}\n", package)
    name, version = source.split()[:2]
    text = Path("/usr/share/doc", package, "copyright").read_text(errors="replace")
    return Component(name, version, "Debian", text)


def owner_of(pattern: str) -> Component:
    return from_debian(dpkg_query("--search", pattern).partition(":")[0])


def from_pypi(name: str) -> Component:
    package = distribution(name)
    files = package.files or []
    texts = [file.read_text() for file in files if file.name.startswith("LICENSE")]
    # nanobind compiles in this library, whose licence is its first comment.
    texts += [file.read_text().partition("*/")[0] for file in files if file.name == "robin_map.h"]
    return Component(name, package.version, "PyPI", "\n".join(texts))


def components(wheel: Path, llvm_config: Path | None) -> list[Component]:
    found = {from_pypi("scipy-openblas32"), from_pypi("nanobind")}
    found |= {from_debian(package) for package in TABLE["compiled_in"]}
    if llvm_config is not None:
        found.add(owner_of(str(llvm_config.resolve())))
    for library in wheel.glob("bktensor.libs/*"):
        # auditwheel puts a digest into the name of each file that it copies.
        if not library.name.startswith("libbk_openblas"):
            found.add(owner_of("*/" + re.sub(r"-[0-9a-f]{8}\.", ".", library.name)))
    order = list(TABLE["licences"])
    if unknown := sorted(item.name for item in found if item.key not in order):
        raise SystemExit(f"licences.toml lacks the licence of: {', '.join(unknown)}")
    return sorted(found, key=lambda item: order.index(item.key))


def licence_expression(bundled: list[Component]) -> str:
    terms = [term for item in bundled for term in item.licence.split(" AND ")]
    unique = dict.fromkeys(f"({term})" if " OR " in term else term for term in [*terms, "MIT"])
    return " AND ".join(unique)


def write_notices(wheel: Path, llvm_config: Path | None) -> None:
    bundled = components(wheel, llvm_config)
    rows = [f"{item.name} {item.version} ({item.origin}): {item.licence}\n" for item in bundled]
    files = {"NOTICE.txt": PREFACE + "".join(rows)}
    files |= {f"bundled/{item.name}.txt": item.text for item in bundled}
    for licence in sorted(COMMON_LICENCES.iterdir()):
        if any(f"common-licenses/{licence.name}" in item.text for item in bundled):
            files[f"common/{licence.name}"] = licence.read_text()

    (information,) = wheel.glob("*.dist-info")
    for name, text in files.items():
        path = information / "licenses" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    fields = [f"License-Expression: {licence_expression(bundled)}\n"]
    fields += [f"License-File: {name}\n" for name in files]
    metadata = information / "METADATA"
    before, after = metadata.read_text().split("License-Expression: MIT\n", 1)
    metadata.write_text(before + "".join(fields) + after)
