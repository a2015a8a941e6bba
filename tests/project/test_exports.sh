#!/bin/bash
# The shared library exports exactly what the headers declare, and behaves as a guest.
set -euo pipefail
# shellcheck source=tests/support/env.sh
. "$RANKHOP_SOURCE/tests/support/env.sh"
library=$RANKHOP_BUILD/.libs/librankhop.so
[ -e "$library" ] || { echo "skipped: this build has no shared library" && exit 77; }

declared() {
    cat "$RANKHOP_SOURCE"/include/rankhop/*.h | grep -v '^#' | tr '\n' ' ' |
        grep -oE 'RH_API[^(;]*\(' | grep -oE '[a-z0-9_]+\($' | tr -d '(' | sort
}

exported() {
    nm -D --defined-only "$library" | awk '$3 !~ /^_/ && $3 !~ /^mangle_path/ { print $3 }' | sort
}

[ "$(declared | wc -l)" -gt 50 ]
echo "declared (-) against exported (+):"
diff -U0 <(declared) <(exported)

echo "calls that print, exit, fork or take signals:"
if nm -D --undefined-only "$library" | sed 's/@.*//' |
    grep -E ' (stdout|stderr|(__)?v?printf(_chk)?|puts|perror|_?exit|fork|system|signal)$'; then
    grep -q -e --coverage "$RANKHOP_BUILD/Makefile" # gcov's runtime does all of that.
fi

echo "calls of sigaction, but those that undo what METIS does:"
if nm --print-file-name --undefined-only "$RANKHOP_BUILD/.libs/libcore.a" | grep ' sigaction$' |
    grep -v 'metis\.o:'; then
    exit 1
fi
