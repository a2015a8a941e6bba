project_scripts = \
	tests/project/test_bench.sh \
	tests/project/test_cycles.sh \
	tests/project/test_exports.sh \
	tests/project/test_fortran.sh \
	tests/project/test_headers.sh \
	tests/project/test_interface.sh \
	tests/project/test_layers.sh \
	tests/project/test_snippets.sh
TESTS += $(project_scripts)
EXTRA_DIST += $(project_scripts) tests/project/install.sh tests/project/interface.sh \
	tests/project/released.txt tests/project/test_fortran.f90 \
	tests/slurm/cluster.sh tests/slurm/test_slurm.sh tests/project/wheel.sh tests/support/two_hosts.sh

project_programs = tests/project/test_short_options tests/project/test_witness
check_PROGRAMS += $(project_programs)
TESTS += $(project_programs)
tests_project_test_witness_SOURCES = tests/project/test_witness.c bench/program/witness.c
tests_project_test_witness_LDADD = libprogram.la $(TEST_LIBS)
