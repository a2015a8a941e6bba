check_LTLIBRARIES += librig.la
librig_la_SOURCES = tests/loader/rig.c tests/loader/rig.h
RIG_LIBS = librig.la $(TEST_LIBS)

LOADER_TESTS = \
	tests/loader/test_arithmetic \
	tests/loader/test_cache \
	tests/loader/test_caller_memory \
	tests/loader/test_collegemsg \
	tests/loader/test_damaged_parts \
	tests/loader/test_dealing \
	tests/loader/test_epochs \
	tests/loader/test_graphs \
	tests/loader/test_layouts \
	tests/loader/test_listed \
	tests/loader/test_on_storage \
	tests/loader/test_options \
	tests/loader/test_prefetch \
	tests/loader/test_released \
	tests/loader/test_trace
check_PROGRAMS += $(LOADER_TESTS)
TESTS += $(LOADER_TESTS)
tests_loader_test_cache_LDADD = $(RIG_LIBS)
tests_loader_test_caller_memory_LDADD = $(RIG_LIBS)
tests_loader_test_collegemsg_LDADD = $(RIG_LIBS)
tests_loader_test_damaged_parts_LDADD = $(RIG_LIBS)
tests_loader_test_dealing_LDADD = $(RIG_LIBS)
tests_loader_test_epochs_LDADD = $(RIG_LIBS)
tests_loader_test_graphs_LDADD = $(RIG_LIBS)
tests_loader_test_layouts_LDADD = $(RIG_LIBS)
tests_loader_test_listed_LDADD = $(RIG_LIBS)
tests_loader_test_on_storage_LDADD = $(RIG_LIBS)
tests_loader_test_options_LDADD = $(RIG_LIBS)
tests_loader_test_prefetch_LDADD = $(RIG_LIBS)
tests_loader_test_released_LDADD = $(RIG_LIBS)
tests_loader_test_trace_LDADD = $(RIG_LIBS) $(JANSSON_LIBS)
