#!/bin/bash
# Part files as other programs see them.
# shellcheck source=tests/cli/pytest.sh
. "$RANKHOP_SOURCE/tests/cli/pytest.sh"
run_pytest tests/format/test_h5py.py "$@"
