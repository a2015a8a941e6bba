#!/bin/bash
# All that earlier releases offered is still there, unchanged.
set -euo pipefail
# shellcheck source=tests/support/env.sh
. "$RANKHOP_SOURCE/tests/support/env.sh"
here=$RANKHOP_SOURCE/tests/project

bash "$here/interface.sh" "$RANKHOP_BUILD" >"$RANKHOP_SCRATCH/offered"
echo "released, and now gone or changed:"
LC_ALL=C comm -23 "$here/released.txt" "$RANKHOP_SCRATCH/offered" | tee "$RANKHOP_SCRATCH/lost"
[ ! -s "$RANKHOP_SCRATCH/lost" ]
