#!/bin/bash
# The deadline for opening is --open-timeout if that is given, and else the last --timeout.
set -eu
# shellcheck source=tests/support/env.sh
. "$RANKHOP_SOURCE/tests/support/env.sh"

run_ranks 2 "$RANKHOP_BUILD/rankhop" lookup "$RANKHOP_SOURCE/partitions/format-1" --attr int32 \
    --ids 4 --storage-ranks 1 --timeout 1e-9 --timeout 60 | grep 44
