#!/bin/bash
# Updating a data set, and cutting it again with its owners.
# shellcheck source=tests/cli/pytest.sh
. "$RANKHOP_SOURCE/tests/cli/pytest.sh"
run_pytest tests/cli/test_update.py "$@"
