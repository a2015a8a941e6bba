#!/bin/bash
# The commands of rankhop, and the examples.
# shellcheck source=tests/cli/pytest.sh
. "$RANKHOP_SOURCE/tests/cli/pytest.sh"
run_pytest tests/cli/test_{array_files,files,graphs,requests,examples}.py "$@"
