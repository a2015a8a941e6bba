#!/bin/bash
# The tests against DGL itself, with $DGL_PYTHON, which also needs cffi, pytest and wheel.
set -euo pipefail
# shellcheck source=tests/python/package.sh
. "$RANKHOP_SOURCE/tests/python/package.sh"

install_package "${DGL_PYTHON:=python3}"
limited env RES_OPTIONS=attempts:0 DGLBACKEND=pytorch "$DGL_PYTHON" -m pytest "$tests/distdgl"
