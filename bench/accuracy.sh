#!/bin/bash
# Usage: bench/accuracy.sh [CORA]
# Test accuracy with each kind of draw, over five seeds, on a generated graph and on Cora if its
# folder is given. The programs come from the PATH, or from $RANKHOP_BUILD.
set -euo pipefail
PATH=${RANKHOP_BUILD:+$RANKHOP_BUILD:}$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# compare NAME INPUT [OPTION]...
compare() {
    rankhop partition "$2" --out "$work/$1" --parts 1 >/dev/null
    for draw in independent labor; do
        for seed in 0 1 2 3 4; do
            rankhop-train "$work/$1" --draw "$draw" --random-seed "$seed" --json "${@:3}" |
                sed -nE 's/.*"test_accuracy": ([0-9.]+).*/\1/p'
        done | awk -v row="$1, $draw" '{ sum += $1; squares += $1 * $1 }
            END { printf "%s: %.4f +- %.4f\n", row, sum / NR, sqrt((squares - sum * sum / NR) / (NR - 1)) }'
    done
}

rankhop generate "$work/arrays" --nodes 10000 --edges 200000 --features 16 --classes 32 >/dev/null
compare generated "$work/arrays" --fanout 5,5 --batch-size 512 --epochs 10
[ $# = 0 ] || compare Cora "$1" --fanout 3,3
