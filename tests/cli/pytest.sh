# shellcheck shell=bash
# Sourced by the scripts that test the programs from Python.
set -euo pipefail
# shellcheck source=tests/support/env.sh
. "$RANKHOP_SOURCE/tests/support/env.sh"

# run_pytest FILE...: paths are from the top of the source.
run_pytest() {
    local python
    cd "$RANKHOP_SOURCE"
    for python in python3 /usr/bin/python3; do
        "$python" -c 'import h5py, numpy, pytest' 2>/dev/null || continue
        PYTHONPATH=tests/cli limited "$python" -B -m pytest -q -p no:cacheprovider \
            --basetemp "$RANKHOP_SCRATCH/pytest" "$@"
        return
    done
    echo "skipped: no Python with NumPy, h5py and pytest"
    exit 77
}
