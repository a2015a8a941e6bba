# shellcheck shell=bash
# Sourced by the Python tests: building the package on the library in the build folder.
# shellcheck source=tests/support/env.sh
. "$RANKHOP_SOURCE/tests/support/env.sh"

export PKG_CONFIG_PATH=$RANKHOP_BUILD PYTHONDONTWRITEBYTECODE=1 OMP_NUM_THREADS=1
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore
export PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
tests=$RANKHOP_SOURCE/tests/python

# copy_package FOLDER: pip writes beside the source, which may be read-only. What pip and the
# linters have left there stays behind, since they may be changing it.
copy_package() {
    mkdir "$1"
    tar -C "$RANKHOP_SOURCE/src/python" -ch --exclude=build --exclude='*.egg-info' \
        --exclude='.*_cache' --exclude=__pycache__ . | tar -C "$1" -x --no-same-owner
    chmod -R u+w "$1"
}

# install_package PYTHON: build it for that Python, with what it has, and put it on the path.
install_package() {
    copy_package "$RANKHOP_SCRATCH/source"
    CFLAGS=-O0 "$1" -m pip install --quiet --no-index --no-deps --no-build-isolation \
        --target "$RANKHOP_SCRATCH/package" "$RANKHOP_SCRATCH/source"
    export PYTHONPATH=$RANKHOP_SCRATCH/package:$tests:$RANKHOP_SOURCE/src/examples
}
