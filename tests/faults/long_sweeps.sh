#!/bin/bash
# Every allocation and HDF5 call fails in turn, on each of three ranks in each of four layouts.
set -eu
# shellcheck source=tests/support/env.sh
. "$RANKHOP_SOURCE/tests/support/env.sh"

for sweep in $(seq 0 11); do
    RANKHOP_SWEEP=$sweep run_ranks 3 "$RANKHOP_BUILD/tests/faults/test_sweeps"
done
