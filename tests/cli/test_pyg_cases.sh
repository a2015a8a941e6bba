#!/bin/bash
# rankhop sample against PyG's batches: a few cases, or all with RANKHOP_TEST_ALL=1.
# shellcheck source=tests/cli/pytest.sh
. "$RANKHOP_SOURCE/tests/cli/pytest.sh"
need_data
run_pytest tests/cli/test_pyg_cases.py "$@"
