ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include -I$(srcdir)/src -I$(srcdir)/tests \
	$(HDF5_CFLAGS) $(DEPS_CFLAGS) $(JANSSON_CFLAGS) $(CHECK_CFLAGS) $(BLAS_CFLAGS)
# Fused multiply-adds would make draws depend on the processor.
AM_CFLAGS = -std=c11 -pthread -fvisibility=hidden -ffp-contract=off \
	-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wvla

include_HEADERS = include/rankhop.h
pkginclude_HEADERS = \
	include/rankhop/base.h \
	include/rankhop/batch.h \
	include/rankhop/batch_builder.h \
	include/rankhop/builder.h \
	include/rankhop/call.h \
	include/rankhop/counters.h \
	include/rankhop/dataset.h \
	include/rankhop/embedding.h \
	include/rankhop/graph.h \
	include/rankhop/loader.h \
	include/rankhop/lookup.h \
	include/rankhop/partition.h \
	include/rankhop/query.h \
	include/rankhop/request.h \
	include/rankhop/results.h \
	include/rankhop/sampler.h \
	include/rankhop/schema.h \
	include/rankhop/topk.h \
	include/rankhop/world.h

# Tests link the same objects through libcore.la, where the rh_i_ names are within reach.
noinst_LTLIBRARIES = libcore.la
libcore_la_SOURCES =
libcore_la_LIBADD = libutility.la $(HDF5_LIBS) $(DEPS_LIBS) $(METIS_LIBS) $(PTSCOTCH_LIBS) -lm

lib_LTLIBRARIES = librankhop.la
librankhop_la_SOURCES =
librankhop_la_LIBADD = libcore.la
librankhop_la_LDFLAGS = -version-info $(RANKHOP_ABI) -no-undefined

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = rankhop.pc

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
check_LTLIBRARIES =
TESTS =
EXTRA_DIST = CONTRIBUTING.md LICENSE README.md ruff.toml run
CLEANFILES = compile_flags.txt

# The compiler's flags, where clang-tidy and clangd look for them.
compile_flags.txt: Makefile
	$(AM_V_GEN)printf '%s\n' $(DEFS) -I. $(AM_CPPFLAGS) $(CPPFLAGS) $(AM_CFLAGS) \
		$$($(MPICC) -show | tr ' ' '\n' | sed -n 's/^-I/-isystem/p') >$@

# The tests that need no test program, and so neither Check nor Jansson.
check-scripts: all
	@scripts=; for test in $(TESTS); do \
		case $$test in tests/faults/*) ;; *.sh) scripts="$$scripts $$test" ;; esac; \
	done; \
	$(MAKE) $(AM_MAKEFLAGS) check check_PROGRAMS= check_LTLIBRARIES= TESTS="$$scripts"
.PHONY: check-scripts

if !HAVE_TEST_LIBS
$(libtestsupport_la_OBJECTS): need-test-libs
need-test-libs:
	@echo 'The tests need Check and Jansson (Debian: check, libjansson-dev).' \
		'Install them and configure again, or make check-scripts.' >&2; exit 1
endif

include src/util/Makefile.inc
include src/base/Makefile.inc
include src/format/Makefile.inc
include src/world/Makefile.inc
include src/store/Makefile.inc
include src/sample/Makefile.inc
include src/loader/Makefile.inc
include src/api/Makefile.inc
include src/array/Makefile.inc
include src/ingest/Makefile.inc
include src/partition/Makefile.inc
include src/cli/Makefile.inc
include src/train/Makefile.inc
include src/examples/Makefile.inc
include src/python/Makefile.inc
include src/fortran/Makefile.inc
include packaging/Makefile.inc
include bench/Makefile.inc
include docs/Makefile.inc
include tests/support/Makefile.inc
include tests/base/Makefile.inc
include tests/format/Makefile.inc
include tests/world/Makefile.inc
include tests/store/Makefile.inc
include tests/sample/Makefile.inc
include tests/loader/Makefile.inc
include tests/faults/Makefile.inc
include tests/ingest/Makefile.inc
include tests/partition/Makefile.inc
include tests/cli/Makefile.inc
include tests/train/Makefile.inc
include tests/python/Makefile.inc
include tests/project/Makefile.inc
