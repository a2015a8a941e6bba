#!/bin/bash
# Accuracy on Cora: on 2 ranks, or on 1, 2 and 3 with RANKHOP_TEST_ALL=1.
# shellcheck source=tests/cli/pytest.sh
. "$RANKHOP_SOURCE/tests/cli/pytest.sh"
need_data
run_pytest tests/train/test_cora.py "$@"
