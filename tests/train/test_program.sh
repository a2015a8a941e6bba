#!/bin/bash
# rankhop-train on generated graphs.
# shellcheck source=tests/cli/pytest.sh
. "$RANKHOP_SOURCE/tests/cli/pytest.sh"
run_pytest tests/train/test_program.py "$@"
