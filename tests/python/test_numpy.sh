#!/bin/bash
# The package's tests that need no PyTorch.
set -euo pipefail
# shellcheck source=tests/python/package.sh
. "$RANKHOP_SOURCE/tests/python/package.sh"

if [ ! -e "$RANKHOP_BUILD/.libs/librankhop.so" ]; then
    echo "skipped: the Python package needs the shared library"
    exit 77
fi
for python in ${PYTHON:-/usr/bin/python3 python3}; do
    "$python" -c 'import setuptools, cffi, h5py, numpy, pytest, wheel, pip' 2>/dev/null || continue
    install_package "$python"
    run_ranks 3 "$python" -m pytest "$tests/ranks"
    limited "$python" -m pytest "$tests/alone" -k "not torch_group"
    exit
done
echo "skipped: no Python with cffi, h5py, numpy, pip, pytest, setuptools and wheel; set PYTHON"
exit 77
