"""Have Autotools build the library, the programs and the extension into the package.

MPICC names the MPI compiler, and RANKHOP_CONFIGURE holds more options for configure. For a wheel
that chooses its MPI at start, packaging/make_wheel.sh sets RANKHOP_MPI_ABIS to ABI=MPICC pairs.
"""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parent
SOURCES = [
    "Makefile.am",
    "configure.ac",
    "bench",
    "docs",
    "include",
    "m4",
    "packaging",
    "src",
    "tests",
]
LEFT_BY_BUILDS = shutil.ignore_patterns("*.o", "*.lo", ".libs", ".deps", ".dirstamp", "work")
CANNOT_BUILD = """
rankhop's C library could not be built; the cause is above. From source it needs a C compiler,
Autotools, MPI, HDF5, xxHash, zlib and libzip: `./run setup` installs them on Debian and Ubuntu.
A wheel needs none of them. See docs/install.md.
"""


def run(*words: str | Path, folder: Path) -> None:
    try:
        subprocess.run(words, cwd=folder, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise SystemExit(f"{error}\n{CANNOT_BUILD}") from None


def copy_sources(copy: Path) -> None:
    """The user's folder may be read-only, or configured for something else."""
    for name in SOURCES:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, copy / name, ignore=LEFT_BY_BUILDS)
        else:
            shutil.copy(ROOT / name, copy)
    run("chmod", "-R", "u+w", ".", folder=copy)
    run("autoreconf", "--install", folder=copy)
    python = copy / "src/python"
    bind = runpy.run_path(str(python / "build_native.py"))["bind"]
    bind(python, copy / "include").emit_c_code(str(python / "_native.c"))


def build(source: Path, folder: Path, mpicc: str, out: Path) -> None:
    folder.mkdir()
    options = shlex.split(os.environ.get("RANKHOP_CONFIGURE", ""))
    flags = f"CFLAGS={os.environ.get('CFLAGS', '-O2')} -fPIC"
    configure = source / "configure"
    run(configure, "--quiet", "--disable-static", f"MPICC={mpicc}", flags, *options, folder=folder)
    jobs = f"-j{len(os.sched_getaffinity(0))}"
    headers = f"PYTHON_INCLUDE={sysconfig.get_paths()['include']}"
    run("make", "-s", jobs, "wheel-files", headers, folder=folder)
    shutil.copytree(folder / "wheel", out)


class BuildWithAutotools(build_ext):
    def run(self) -> None:
        pairs = os.environ.get("RANKHOP_MPI_ABIS", "")
        compilers = dict(pair.split("=", 1) for pair in shlex.split(pairs))
        out = Path(self.build_lib, "_rankhop_wheel", "builds").resolve()
        shutil.rmtree(out, ignore_errors=True)
        with tempfile.TemporaryDirectory() as work:
            source = Path(work, "source")
            source.mkdir()
            copy_sources(source)
            for abi, mpicc in (compilers or {"site": os.environ.get("MPICC", "mpicc")}).items():
                build(source, Path(work, abi), mpicc, out / abi)


class Compiled(Distribution):
    def has_ext_modules(self) -> bool:
        return True


setup(
    version=re.findall(r"AC_INIT\(\[rankhop\], \[(.*?)\]", (ROOT / "configure.ac").read_text())[0],
    distclass=Compiled,
    cmdclass={"build_ext": BuildWithAutotools},
    options={"build": {"build_base": "build-python"}, "bdist_wheel": {"py_limited_api": "cp310"}},
)
