#!/bin/bash
# Each public header compiles alone, as C and as C++, and rankhop.h gathers them all.
set -euo pipefail
# shellcheck source=tests/support/env.sh
. "$RANKHOP_SOURCE/tests/support/env.sh"
read -ra mpicc < <(sed -n 's/^mpicc=//p' "$RANKHOP_BUILD/rankhop.pc")
flags=(-fsyntax-only -Wall -Wextra -Wpedantic -Werror -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX -I.)

cd "$RANKHOP_SOURCE/include"
for header in rankhop.h rankhop/*.h; do
    echo "$header"
    source=$RANKHOP_SCRATCH/${header##*/}.c
    printf '#include <%s>\n' "$header" "$header" >"$source"
    [ "$header" != rankhop.h ] || continue
    grep -q "^#include <$header>" rankhop.h
    grep -q '^extern "C" {' "$header"
    grep -q "include/$header" "$RANKHOP_SOURCE/Makefile.am"
done
"${mpicc[@]}" "${flags[@]}" -x c -std=c99 "$RANKHOP_SCRATCH"/*.c
"${mpicc[@]}" "${flags[@]}" -x c++ -std=c++11 "$RANKHOP_SCRATCH"/*.c
