check_LTLIBRARIES += libtestjobs.la
libtestjobs_la_SOURCES = tests/partition/jobs.c tests/partition/jobs.h \
	tests/partition/together.c tests/partition/together.h
JOB_TEST_LIBS = libtestjobs.la $(TEST_LIBS)

partition_tests = \
	tests/partition/test_contents \
	tests/partition/test_file_systems \
	tests/partition/test_levels \
	tests/partition/test_methods \
	tests/partition/test_parallel \
	tests/partition/test_refusals \
	tests/partition/test_scotch \
	tests/partition/test_update
check_PROGRAMS += $(partition_tests)
TESTS += $(partition_tests)
tests_partition_test_contents_LDADD = $(JOB_TEST_LIBS)
tests_partition_test_file_systems_LDADD = $(JOB_TEST_LIBS)
tests_partition_test_levels_LDADD = $(JOB_TEST_LIBS)
tests_partition_test_methods_LDADD = $(JOB_TEST_LIBS)
tests_partition_test_parallel_LDADD = $(JOB_TEST_LIBS)
tests_partition_test_refusals_LDADD = $(JOB_TEST_LIBS)
tests_partition_test_update_LDADD = $(JOB_TEST_LIBS)
tests_partition_test_scotch_LDADD = $(JOB_TEST_LIBS)
TESTS += tests/partition/test_program.sh
EXTRA_DIST += tests/partition/test_program.py tests/partition/test_program.sh
