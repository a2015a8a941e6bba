check_LTLIBRARIES += tests/sample/libreference.la
tests_sample_libreference_la_SOURCES = \
	tests/sample/compare.c \
	tests/sample/recipe.c \
	tests/sample/recipe.h \
	tests/sample/reference.c \
	tests/sample/reference.h \
	tests/sample/reference_ppr.c \
	tests/sample/reference_roots.c
SAMPLE_TEST_LIBS = tests/sample/libreference.la $(TEST_LIBS)

SAMPLE_TESTS = \
	tests/sample/test_batch_builder \
	tests/sample/test_errors \
	tests/sample/test_hubs \
	tests/sample/test_kernels \
	tests/sample/test_kinds \
	tests/sample/test_properties \
	tests/sample/test_pyg \
	tests/sample/test_relations \
	tests/sample/test_rules \
	tests/sample/test_splits \
	tests/sample/test_statistics
check_PROGRAMS += $(SAMPLE_TESTS)
TESTS += $(SAMPLE_TESTS)

tests_sample_test_batch_builder_LDADD = $(SAMPLE_TEST_LIBS)
tests_sample_test_errors_LDADD = $(SAMPLE_TEST_LIBS)
tests_sample_test_hubs_LDADD = $(SAMPLE_TEST_LIBS)
tests_sample_test_kinds_LDADD = $(SAMPLE_TEST_LIBS)
tests_sample_test_properties_LDADD = $(SAMPLE_TEST_LIBS)
tests_sample_test_pyg_LDADD = $(SAMPLE_TEST_LIBS) $(JANSSON_LIBS)
tests_sample_test_relations_LDADD = $(SAMPLE_TEST_LIBS)
tests_sample_test_rules_LDADD = $(SAMPLE_TEST_LIBS)
tests_sample_test_splits_LDADD = $(SAMPLE_TEST_LIBS)
tests_sample_test_statistics_LDADD = $(SAMPLE_TEST_LIBS)
