check_PROGRAMS += tests/cli/test_common
tests_cli_test_common_LDADD = libprogram.la $(TEST_LIBS)

cli_scripts = tests/cli/test_commands.sh tests/cli/test_pyg_cases.sh tests/cli/test_update.sh
TESTS += tests/cli/test_common $(cli_scripts)
EXTRA_DIST += $(cli_scripts) tests/cli/programs.py tests/cli/pytest.sh tests/cli/test_examples.py \
	tests/cli/test_array_files.py \
	tests/cli/test_graphs.py \
	tests/cli/stored.py tests/cli/test_update.py \
	tests/cli/test_files.py tests/cli/test_pyg_cases.py tests/cli/test_requests.py
