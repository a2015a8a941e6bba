"""Bind the installed C library. The declarations come from its own headers, and the C compiler
checks each against them, so no layout is written here."""

import os
import re
import shlex
import subprocess
from pathlib import Path
from typing import Any

from cffi import FFI

NOT_INSTALLED = """
The rankhop C library was not found by pkg-config. Install it first, from rankhop's source:

    ./run install --prefix=$HOME/.local
    export PKG_CONFIG_PATH=$HOME/.local/lib/pkgconfig
"""

# What cannot be read from the headers: a constant that is no integer, and the callbacks.
EXTRA = """
static const double RH_DEFAULT_TIMEOUT;
extern "Python" {
    void on_log(void *, rh_log_level, const char *);
    bool on_wait(void *);
    void *on_allocate(void *, size_t);
    void on_release(void *, void *);
    bool on_partition_event(void *, const rh_partition_event *);
    const char *on_open_table(void *, const char *, struct ArrowArrayStream *);
    rh_status on_sample(void *, rh_batch_builder *, const rh_seeds *, uint64_t);
    rh_status on_call(void *, const void *, size_t, rh_answer *);
}
"""


def pkg_config(option: str) -> str:
    command = [os.environ.get("PKG_CONFIG", "pkg-config"), option, "rankhop"]
    try:
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        raise SystemExit(NOT_INSTALLED) from None


def declarations(header: Path, folder: Path, seen: set[Path]) -> str:
    """A header as cffi reads it, after those it includes. What takes an MPI type is in glue.h."""
    if header in seen:
        return ""
    seen.add(header)
    text = re.sub(r"/\*.*?\*/", "", header.read_text(encoding="utf-8"), flags=re.DOTALL)
    included = re.findall(r"#include <(rankhop.*)>", text)
    before = "".join(declarations(folder / name, folder, seen) for name in included)
    numbers = "".join(
        f"#define {n} ...\n" for n in re.findall(r"#define (RH_\w+) \(?-?\d+\b(?!\.)", text)
    )
    text = re.sub(r"#ifdef __cplusplus.*?#endif", "", text, flags=re.DOTALL)
    text = re.sub(r"^#.*|RH_API", "", text, flags=re.MULTILINE)
    return before + numbers + re.sub(r"[^;]*\bMPI_\w+[^;]*;", "", text)


def bind(source: Path, headers: Path, **how_to_build: Any) -> FFI:
    builder = FFI()
    builder.cdef(declarations(source / "glue.h", headers, set()) + EXTRA)
    builder.set_source("rankhop._native", '#include "glue.h"', **how_to_build)
    return builder


def make_builder() -> FFI:
    library = pkg_config("--variable=libdir")
    headers = Path(pkg_config("--variable=includedir"))
    # The compiler that built the library brings the MPI that it was built on.
    os.environ["CC"] = os.environ.get("MPICC") or pkg_config("--variable=mpicc")
    os.environ["LDSHARED"] = os.environ["CC"] + " -shared"

    return bind(
        Path(),
        headers,
        sources=["glue.c"],
        include_dirs=["."],
        extra_compile_args=shlex.split(pkg_config("--cflags")),
        extra_link_args=[*shlex.split(pkg_config("--libs")), f"-Wl,-rpath,{library}"],
    )
