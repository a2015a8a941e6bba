format_tests = \
	tests/format/test_arrays \
	tests/format/test_damage \
	tests/format/test_frozen \
	tests/format/test_schema
check_PROGRAMS += $(format_tests)
TESTS += $(format_tests) tests/format/test_h5py.sh
tests_format_test_arrays_LDADD = $(JOB_TEST_LIBS)
tests_format_test_damage_LDADD = $(JOB_TEST_LIBS)
tests_format_test_frozen_LDADD = $(JOB_TEST_LIBS)
EXTRA_DIST += partitions/README.md partitions/format-1 partitions/format-2 \
	partitions/checkpoint-1 partitions/format-2-graphs partitions/format-2-revised \
	partitions/format-2-splits tests/format/test_h5py.py tests/format/test_h5py.sh
