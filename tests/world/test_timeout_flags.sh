#!/bin/bash
# The deadline for opening is --open-timeout if that is given, and else the last --timeout.
set -eu
# shellcheck source=tests/support/env.sh
. "$RANKHOP_SOURCE/tests/support/env.sh"

look_up() {
    run_ranks 2 "$RANKHOP_BUILD/rankhop" lookup "$RANKHOP_SOURCE/partitions/format-1" \
        --attr int32 --ids 4 --storage-ranks 1 "$@"
}

look_up --timeout 1e-9 --timeout 60 | grep 44
# A rank that is held up at just the right moment finds its answer there, and never waits.
for _ in 1 2 3 4 5; do
    look_up --open-timeout 1e-9 --timeout 60 2>&1 | grep 'timed out after 1e-09 s' && exit
done
exit 1
