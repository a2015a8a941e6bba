world_tests = tests/world/test_world tests/world/test_exchange tests/world/test_call \
	tests/world/test_deadlines tests/world/test_shortage tests/world/test_collectives \
	tests/world/test_threads tests/world/test_shared_output
check_PROGRAMS += $(world_tests)
TESTS += $(world_tests) tests/world/test_timeout_flags.sh
EXTRA_DIST += tests/world/test_timeout_flags.sh

check_LTLIBRARIES += tests/world/libecho.la
tests_world_libecho_la_SOURCES = tests/world/echo.c tests/world/echo.h
tests_world_test_world_LDADD = tests/world/libecho.la $(TEST_LIBS)
tests_world_test_exchange_LDADD = tests/world/libecho.la $(TEST_LIBS)
tests_world_test_call_LDADD = tests/world/libecho.la $(TEST_LIBS)
tests_world_test_deadlines_LDADD = tests/world/libecho.la $(TEST_LIBS)
tests_world_test_shortage_LDADD = tests/world/libecho.la $(TEST_LIBS)
tests_world_test_shortage_LDFLAGS = -Wl,--wrap=posix_memalign
tests_world_test_collectives_LDFLAGS = -Wl,--wrap=sched_getaffinity
