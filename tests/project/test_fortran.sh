#!/bin/bash
# The Fortran module, on the data set that is frozen in format 1.
set -euo pipefail
# shellcheck source=tests/support/env.sh
. "$RANKHOP_SOURCE/tests/support/env.sh"
mpicc=$(sed -n 's/^mpicc=//p' "$RANKHOP_BUILD/rankhop.pc")
mpifort=${mpicc/mpicc/mpifort}
cd "$RANKHOP_SCRATCH"
if [ ! -e "$RANKHOP_BUILD/.libs/librankhop.so" ] || ! "$mpifort" --version >/dev/null 2>&1; then
    echo "skipped: this needs the shared library and $mpifort"
    exit 77
fi

"$mpifort" -std=f2018 -Wall -Wextra -Werror -fcheck=all \
    "$RANKHOP_SOURCE"/{src/fortran/rankhop.f90,tests/project/test_fortran.f90} -o test_fortran \
    -L"$RANKHOP_BUILD/.libs" -Wl,-rpath,"$RANKHOP_BUILD/.libs" -lrankhop
run_ranks 3 ./test_fortran "$RANKHOP_SOURCE/partitions/format-1" 0
run_ranks 3 ./test_fortran "$RANKHOP_SOURCE/partitions/format-1" 1
