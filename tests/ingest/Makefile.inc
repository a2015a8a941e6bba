check_LTLIBRARIES += tests/ingest/libreading.la
tests_ingest_libreading_la_SOURCES = tests/ingest/reading.c tests/ingest/reading.h

ingest_tests = \
	tests/ingest/test_arrays \
	tests/ingest/test_arrow \
	tests/ingest/test_limits \
	tests/ingest/test_spellings \
	tests/ingest/test_tables \
	tests/ingest/test_verdicts
check_PROGRAMS += $(ingest_tests)
TESTS += $(ingest_tests) tests/ingest/test_real.sh
tests_ingest_test_arrays_LDADD = tests/ingest/libreading.la $(TEST_LIBS)
tests_ingest_test_arrow_SOURCES = tests/ingest/test_arrow.c tests/ingest/streams.c \
	tests/ingest/streams.h
tests_ingest_test_arrow_LDADD = tests/ingest/libreading.la $(TEST_LIBS)
tests_ingest_test_limits_LDADD = tests/ingest/libreading.la $(TEST_LIBS)
tests_ingest_test_spellings_LDADD = tests/ingest/libreading.la $(TEST_LIBS)
tests_ingest_test_tables_LDADD = tests/ingest/libreading.la $(TEST_LIBS)
tests_ingest_test_verdicts_LDADD = tests/ingest/libreading.la $(TEST_LIBS)

EXTRA_DIST += \
	tests/ingest/fuzz.sh \
	tests/ingest/fuzz_arrays.c \
	tests/ingest/fuzz_seeds.py \
	tests/ingest/fuzz_text.c \
	tests/ingest/fuzzing.c \
	tests/ingest/fuzzing.h \
	tests/ingest/test_real.sh
