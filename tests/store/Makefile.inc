store_tests = \
	tests/store/test_add \
	tests/store/test_agreement \
	tests/store/test_builder \
	tests/store/test_costs \
	tests/store/test_embedding \
	tests/store/test_independent \
	tests/store/test_lookup \
	tests/store/test_open \
	tests/store/test_results \
	tests/store/test_rows \
	tests/store/test_save \
	tests/store/test_topk
check_PROGRAMS += $(store_tests)
TESTS += $(store_tests)

libtestsupport_la_SOURCES += tests/store/compare.c tests/store/compare.h
tests_store_test_add_LDADD = $(RIG_LIBS)
tests_store_test_embedding_LDADD = $(RIG_LIBS)
tests_store_test_builder_LDADD = $(JOB_TEST_LIBS)
tests_store_test_save_LDADD = $(JOB_TEST_LIBS)
tests_store_test_costs_LDFLAGS = -Wl,--wrap=calloc,--wrap=posix_memalign
tests_store_test_open_LDFLAGS = -Wl,--wrap=mmap
