#!/bin/bash
# Usage: bench/accuracy.sh [CORA]
# Test accuracy with each kind of draw, over five seeds, on a generated graph with and without its
# parallel edges, and on Cora if its folder is given. The programs come from the PATH, or from
# $RANKHOP_BUILD.
set -euo pipefail
PATH=${RANKHOP_BUILD:+$RANKHOP_BUILD:}$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# compare NAME [OPTION]...: train on the data set $work/NAME.
compare() {
    for draw in independent labor; do
        for seed in 0 1 2 3 4; do
            rankhop-train "$work/$1" --draw "$draw" --random-seed "$seed" --json "${@:2}" |
                sed -nE 's/.*"test_accuracy": ([0-9.]+).*/\1/p'
        done | awk -v row="$1, $draw" '{ sum += $1; squares += $1 * $1 }
            END { printf "%s: %.4f +- %.4f\n", row, sum / NR, sqrt((squares - sum * sum / NR) / (NR - 1)) }'
    done
}

rankhop generate "$work/arrays" --nodes 10000 --edges 200000 --features 16 --classes 32 >/dev/null
rankhop partition "$work/arrays" --out "$work/generated" --parts 1 >/dev/null
rankhop partition "$work/arrays" --out "$work/merged" --parts 1 --merge-edges >/dev/null
for graph in generated merged; do
    compare "$graph" --fanout 5,5 --batch-size 512 --epochs 10
done
if [ $# -gt 0 ]; then
    rankhop partition "$1" --out "$work/Cora" --parts 1 >/dev/null
    compare Cora --fanout 3,3
fi
