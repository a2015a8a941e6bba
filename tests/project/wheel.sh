#!/bin/bash
# Usage: wheel.sh WHEEL ROOT
# In a bare Debian with Python alone, made in the folder ROOT, the wheel must run the README's job on
# the MPI of its extra, on Debian's Open MPI and on Debian's MPICH. Needs root.
set -euo pipefail

if [ "${1:-}" != --inside ]; then
    source_folder=$(cd "$(dirname "$0")/../.." && pwd)
    root=$(realpath -m "$2")
    [ -x "$root/usr/bin/python3" ] ||
        debootstrap --variant=minbase --include=python3,python3-venv bookworm "$root" >/dev/null
    cp /etc/hosts /etc/resolv.conf "$root/etc"
    rm -rf "$root/job" "$root"/wheels/rankhop-*
    mkdir -p "$root/job/tests/support"
    /usr/bin/python3 -m pip download --quiet --dest "$root/wheels" "$1[mpi,pyg]"
    cp "$0" "$root/job"
    cp "$source_folder/tests/support/env.sh" "$root/job/tests/support"
    awk '/^```/ { inside = $0 == "```python" && !count++; next } inside' \
        "$source_folder/README.md" >"$root/job/readme.py"
    # The job prints nothing, and would also end well on no batches.
    echo 'assert world.size == 2 and 0 < loss < float("inf")' >>"$root/job/readme.py"
    # The mounts are private to these processes, and end with them.
    # shellcheck disable=SC2016
    exec unshare --mount --propagation private bash -ec '
        for folder in proc sys dev; do mount --rbind "/$folder" "$0/$folder"; done
        chroot "$0" env -i PATH=/venv/bin:/usr/sbin:/usr/bin HOME=/root RANKHOP_SOURCE=/job \
            bash /job/wheel.sh --inside' "$root"
fi

cd /job
# shellcheck source=tests/support/env.sh
. tests/support/env.sh
export DEBIAN_FRONTEND=noninteractive OMP_NUM_THREADS=1

# refused TEXT COMMAND...
refused() {
    if "${@:2}" >log 2>&1 || ! grep -F "$1" log; then
        cat log
        exit 1
    fi
}

# job LAUNCHER BUILD
job() {
    export MPIEXEC=$1
    run_ranks 2 python -c "import rankhop, _rankhop_wheel
assert _rankhop_wheel.load().name == '$2' and rankhop.World().size == 2"
    run_ranks 2 rankhop-train graph --epochs 2 --json | grep test_accuracy
    run_ranks 2 rankhop-bench lookup graph --json
    run_ranks 2 env RES_OPTIONS=attempts:0 python readme.py
}

apt-get -qq purge -y --auto-remove openmpi-bin mpich >/dev/null 2>&1 || true
if command -v cc gcc mpiexec || ldconfig -p | grep -E 'libmpi|libhdf5'; then
    echo "this root is not bare"
    exit 1
fi
[ -x /venv/bin/pip ] || python3 -m venv /venv
pip uninstall --quiet --yes rankhop
pip install --quiet --no-index --no-compile --find-links /wheels 'rankhop[mpi,pyg]'
rankhop generate arrays --nodes 3000 --edges 30000
rankhop partition arrays --out graph --parts 2 --method metis
job mpiexec mpich

refused 'its launcher started this' env OMPI_COMM_WORLD_SIZE=2 rankhop info graph
refused 'libc.so.6 has an unknown ABI' env RANKHOP_LIBMPI=libc.so.6 python -c 'import rankhop'
pip uninstall --quiet --yes mpich
hash -r
refused 'pip install "rankhop[mpi]"' python -c 'import rankhop'
refused 'pip install "rankhop[mpi]"' rankhop info graph

apt-get -qq update
apt-get -qq install -y --no-install-recommends openmpi-bin openssh-client >/dev/null
job mpiexec openmpi
apt-get -qq install -y --no-install-recommends mpich >/dev/null
job mpiexec.mpich mpich
echo "the wheel ran on all three"
