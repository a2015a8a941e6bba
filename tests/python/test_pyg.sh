#!/bin/bash
# The tests against PyG itself, with $PYG_PYTHON. Then a wheel and a git URL must each install into
# a new virtual environment, as a package that trains and runs the programs of the manual.
set -euo pipefail
: "${RANKHOP_TEST_TIMEOUT:=1200}" "${PYG_PYTHON:=python3}"
export RANKHOP_TEST_TIMEOUT
# shellcheck source=tests/python/package.sh
. "$RANKHOP_SOURCE/tests/python/package.sh"
[ "${CI:-}" != true ] || need_data

# PyTorch asks a name server what its loopback address is called. Tests keep to this machine.
offline=(env RES_OPTIONS=attempts:0)

# installed_trains NAME REQUIREMENT. The environment borrows torch and PyG, and nothing of rankhop.
installed_trains() {
    "$PYG_PYTHON" -m venv --system-site-packages --without-pip "$1"
    "$1/bin/python" -m pip install --quiet --no-cache-dir "$2"
    run_ranks 2 "${offline[@]}" "$1/bin/python" node_classification.py graph --epochs 2 \
        --out "$1.npy" | tee log
    grep -q 'test accuracy 0\.[5-9]\|test accuracy 1' log
}

(
    install_package "$PYG_PYTHON"
    run_ranks 3 "${offline[@]}" "$PYG_PYTHON" -m pytest "$tests/pyg"
    limited "${offline[@]}" "$PYG_PYTHON" -m pytest "$tests/alone" -k torch_group
)

cd "$RANKHOP_SCRATCH"
"$RANKHOP_BUILD/rankhop" generate arrays --nodes 2000 --edges 20000
"$RANKHOP_BUILD/rankhop" partition arrays --out graph --parts 2
cp "$RANKHOP_SOURCE/src/examples/node_classification.py" .
mkdir -p repository/src
copy_package repository/src/python
git -C repository init --quiet
git -C repository add .
git -C repository -c user.name=test -c user.email=test@localhost commit --quiet -m 'The package'

"$PYG_PYTHON" -m pip wheel --quiet --no-deps --wheel-dir wheels ./repository/src/python
installed_trains from-wheel wheels/rankhop-*.whl
installed_trains from-git "git+file://$PWD/repository#subdirectory=src/python"

# Each program in the manual and the README, as written. The first partitions, so it runs alone.
awk '/^```/ { inside = $0 == "```python"; count += inside; next }
    inside { print >("manual-" count ".py") }' "$RANKHOP_SOURCE"/{docs/python.md,README.md}
limited from-git/bin/python manual-1.py
for program in manual-[2-9].py; do
    run_ranks 3 "${offline[@]}" from-git/bin/python "$program"
done
