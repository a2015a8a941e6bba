#!/bin/sh
# Run a Check program on each number of ranks that it asks for, or on those in RANKHOP_TEST_RANKS.
set -eu
: "${RANKHOP_SOURCE:=$(cd "$(dirname "$0")/../.." && pwd)}"
# shellcheck source=tests/support/env.sh
. "$RANKHOP_SOURCE/tests/support/env.sh"

wanted=${RANKHOP_TEST_RANKS:-$("$1" --ranks)}
for ranks in $wanted; do
    if [ "$ranks" = serial ]; then
        limited "$@"
    else
        echo "on $ranks ranks"
        run_ranks "$ranks" "$@"
    fi
done
