check_LTLIBRARIES += libtestsupport.la
libtestsupport_la_SOURCES = tests/support/harness.c tests/support/harness.h \
	tests/support/plain_graph.c tests/support/plain_graph.h
TEST_LIBS = libtestsupport.la libcore.la $(CHECK_LIBS)

TEST_EXTENSIONS = .sh
LOG_COMPILER = $(SHELL) $(srcdir)/tests/support/launch.sh
SH_LOG_COMPILER = bash
AM_TESTS_ENVIRONMENT = export RANKHOP_SOURCE='$(abs_srcdir)' RANKHOP_BUILD='$(abs_builddir)';
EXTRA_DIST += tests/support/env.sh tests/support/launch.sh

# A test program NAME is built from NAME.c and these, unless it sets variables of its own.
LDADD = $(TEST_LIBS)
