"""Usage: add_licences.py WHEEL FOLDER

Writes the wheel into FOLDER, with the licence of each library that it carries. Those libraries come
from Debian's packages, whose copyright files say what their authors require.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

# The packages whose code is linked into our own files.
LINKED_STATICALLY = {"libblas-dev", "liblapack-dev", "liblapacke-dev"}
COMMON_LICENCES = Path("/usr/share/common-licenses")


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def package_of(library: Path) -> str:
    """auditwheel turns libzip.so.4.0 into libzip-1a2b3c4d.so.4.0."""
    name = re.sub(r"-[0-9a-f]{8}(?=\.)", "", library.name)
    return output_of("dpkg-query", "--search", f"*/lib/*/{name}").split(":")[0]


def copy_licence(package: str, folder: Path) -> None:
    """A copyright file cites the common licences by their paths, so those come with it."""
    copyright_file = Path("/usr/share/doc", package, "copyright")
    shutil.copy(copyright_file, folder / f"{package}.copyright")
    text = copyright_file.read_text(errors="replace")
    for licence in COMMON_LICENCES.iterdir():
        if str(licence) in text:
            shutil.copy(licence, folder)


def add_licences(tree: Path) -> None:
    folder = next(tree.glob("*.dist-info")) / "licenses" / "bundled"
    folder.mkdir(parents=True)
    packages = sorted(LINKED_STATICALLY | set(map(package_of, tree.glob("*.libs/*"))))
    for package in packages:
        copy_licence(package, folder)
    row = "${Package}: apt-get source ${source:Package}=${source:Version}\n"
    sources = output_of("dpkg-query", "--show", f"--showformat={row}", *packages)
    (folder / "SOURCES").write_text(sources)


def main(wheel: str, folder: str) -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        output_of(sys.executable, "-m", "wheel", "unpack", wheel, "--dest", scratch)
        [tree] = Path(scratch).iterdir()
        add_licences(tree)
        output_of(sys.executable, "-m", "wheel", "pack", tree, "--dest-dir", folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
