#!/bin/bash
# rankhop-bench prints the peers' fields, and counts the work that it was asked for.
set -euo pipefail
# shellcheck source=tests/support/env.sh
. "$RANKHOP_SOURCE/tests/support/env.sh"
cd "$RANKHOP_SCRATCH"
limited "$RANKHOP_BUILD/rankhop" generate arrays --nodes 2000 --edges 20000 --features 8
limited "$RANKHOP_BUILD/rankhop" partition arrays --out graph --parts 2 --method random

# bench RANKS ARGUMENT...
bench() {
    run_ranks "$1" "$RANKHOP_BUILD/rankhop-bench" "${@:2}" | tee out
}

# expect FIELD VALUE...: the values of a field, one from each line; a value is a pattern.
expect() {
    local got
    got=$(grep -o "\"$1\": [^,}]*" out | cut -d ' ' -f 2 | tr -d '"' | xargs)
    [[ $got =~ ^${*:2}$ ]] || { echo "$1 is '$got', not '${*:2}'" && exit 1; }
}

# refused TEXT ARGUMENT...
refused() {
    local status=0
    limited "$RANKHOP_BUILD/rankhop-bench" "${@:2}" 2>err || status=$?
    cat err
    [ "$status" = 2 ]
    grep -q -e "$1" err
}

ABOVE_0='[0.]*[1-9][-+e0-9.]*'

bench 2 lookup graph/ --batches 16,100 --steps 5 --remote --json
expect peer rankhop rankhop
expect job lookup-remote lookup-remote
expect graph graph graph
expect batch 16 100
expect ranks 2 2
expect timed_batches 10 10
expect mean_nodes 16 100
expect local_rows '0(\.0)?' '0(\.0)?'
for field in median_ms p99_ms rows_per_s peak_pss_mib startup_s checked_rows; do
    expect "$field" "$ABOVE_0" "$ABOVE_0"
done

# More steps than an epoch has, and two edges for each seed, but for any that has none.
bench 3 loader graph --storage-ranks 1 --batches 50 --fanout 2 --replace --steps 100 --json
expect ranks 2
expect timed_batches 200
expect mean_edges '(9.|100)'
expect seeds_per_s "$ABOVE_0"
expect checked_rows "$ABOVE_0"

# The seeds do not fill one batch.
bench 1 loader graph --batches 5000 --seconds 0.05
grep -q '^loader, batches of 5000 on 1 rank: [0-9,]* seeds/s' out

bench 2 loader graph --seed-type node__to__node --negatives binary --batches 8 --steps 2 --json
expect mean_edges "$ABOVE_0"

bench 2 call graph --storage-ranks 1 --steps 1 --seconds 0.01 --json
expect job call-busy call-idle
expect idle_cpu_percent '[-+e0-9.]+'

refused 'a size is 1 or more' lookup graph --batches 0
refused 'holds all' lookup graph --remote
refused 'no rank serves' call graph
refused "unknown command 'fetch'" fetch graph
