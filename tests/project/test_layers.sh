#!/bin/bash
# Layers include only downwards, MPI and HDF5 each stay in one, and no file outgrows its job.
set -euo pipefail
cd "$RANKHOP_SOURCE"
LIBRARY=(src/{util,base,format,world,store,sample,loader,api,array,ingest,partition})
status=0

# complain WHAT: fail if standard input has any lines.
complain() {
    if sed "s|\$|  <- $1|" | grep .; then
        status=1
    fi
}
shopt -s lastpipe

# matches PATTERN FOLDER...: bench/work holds the peers' environments.
matches() {
    grep -rnE --include='*.[ch]' --exclude-dir=work "$@" || true
}

# may_include FOLDER LAYER...: the folder's quoted includes come from itself, util and these.
may_include() {
    local allowed
    allowed=$(IFS='|' && echo "${1##*/}|${*:2}" | tr ' ' '|')
    matches '^# *include "[^"]*/' "$1" | { grep -vE "include \"(util|$allowed)/" || true; } |
        complain "$1 may include only ${*:2}"
}

may_include src/util util
may_include src/base base
may_include src/format base
may_include src/world base format
may_include src/store base format world
may_include src/sample base format world store
may_include src/loader base format world store sample
may_include src/api base format world store sample loader
may_include src/array base format
may_include src/ingest base format array
may_include src/partition base format array ingest world
for program in src/cli src/train src/python bench; do
    may_include "$program" cli
done
may_include src/examples examples

matches '\bMPI_[A-Z][a-z_]+\(' "${LIBRARY[@]}" | sed '\|^src/world/|d' |
    complain "MPI is called only in src/world"
matches '\bH5[A-Z]*[a-z_0-9]+\(|<hdf5\.h>' src bench include | sed '\|^src/format/|d' |
    complain "HDF5 is called only in src/format"
find include src tests bench \( -name '*.[ch]' -o -name '*.py' -o -name '*.sh' \) \
    -not -path 'bench/work/*' -not -path '*/build/*' -exec wc -l {} + |
    awk '$1 > 600 && $2 != "total"' | complain "a file has at most 600 lines"
exit "$status"
