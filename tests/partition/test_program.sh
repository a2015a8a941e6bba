#!/bin/bash
# What only a whole process shows of partitioning: its memory, its signals and its launcher.
# shellcheck source=tests/cli/pytest.sh
. "$RANKHOP_SOURCE/tests/cli/pytest.sh"
run_pytest tests/partition/test_program.py "$@"
