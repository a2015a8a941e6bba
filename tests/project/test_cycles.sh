#!/bin/bash
# No source file calls, or takes an address in, one that depends on it. The object files tell.
set -euo pipefail
export LC_ALL=C
# shellcheck source=tests/support/env.sh
. "$RANKHOP_SOURCE/tests/support/env.sh"

# objects FOLDER...: the object of each source file. One that this build leaves out has none.
objects() {
    local source folder name
    (cd "$RANKHOP_SOURCE" && find "$@" -name '*.c') | while read -r source; do
        folder=$RANKHOP_BUILD/${source%/*} name=$(basename "$source" .c)
        [ -d "$folder" ] || continue
        find "$folder" "$folder/.libs" -maxdepth 1 \( -name "$name.o" -o -name "*-$name.o" \) \
            -print -quit 2>/dev/null || true
    done
}

# Given objects on standard input, print "USER DEFINER" for each symbol that joins two.
dependencies() {
    xargs nm --print-file-name --portability --extern-only | sed "s|^$RANKHOP_BUILD/||; s|\.libs/||" |
        awk '{ sub(/\.o:$/, ".c", $1) }
            $3 == "U" { uses[$1 " " $2]; next }
            { definer[$2] = $1 }
            END {
                for (use in uses) {
                    split(use, words)
                    if (words[2] in definer)
                        print words[1], definer[words[2]]
                }
            }' | sort -u
}

library=$(cd "$RANKHOP_SOURCE" && find src -mindepth 1 -maxdepth 1 -type d |
    grep -vE '/(cli|train|examples|python|fortran)$')
status=0
for folders in "$library" src/cli "src/train src/cli/common" bench/program; do
    # shellcheck disable=SC2086
    objects $folders | dependencies >"$RANKHOP_SCRATCH/pairs"
    [ -s "$RANKHOP_SCRATCH/pairs" ] || { echo "no objects of $folders; build first" && exit 1; }
    tsort "$RANKHOP_SCRATCH/pairs" >/dev/null || status=1
done
exit "$status"
