# What rankhop, rankhop-train and rankhop-bench share. A program links $(PROGRAM_LIBS).
noinst_LTLIBRARIES += libprogram.la
libprogram_la_SOURCES = \
	src/cli/common/graphs.c \
	src/cli/common/graphs.h \
	src/cli/common/job.c \
	src/cli/common/job.h \
	src/cli/common/json.c \
	src/cli/common/json.h \
	src/cli/common/list.c \
	src/cli/common/list.h \
	src/cli/common/names.h \
	src/cli/common/number.c \
	src/cli/common/number.h \
	src/cli/common/options.c \
	src/cli/common/options.h \
	src/cli/common/outcome.c \
	src/cli/common/outcome.h \
	src/cli/common/progress.c \
	src/cli/common/progress.h \
	src/cli/common/sampling.c \
	src/cli/common/sampling.h \
	src/cli/common/text.c \
	src/cli/common/text.h
libprogram_la_LIBADD = libutility.la
PROGRAM_LIBS = libprogram.la librankhop.la -lm

bin_PROGRAMS += rankhop
rankhop_SOURCES = \
	src/cli/batch_output.c \
	src/cli/batch_output.h \
	src/cli/commands.h \
	src/cli/generate.c \
	src/cli/info.c \
	src/cli/interrupt.c \
	src/cli/interrupt.h \
	src/cli/lookup.c \
	src/cli/lookup_graphs.c \
	src/cli/lookup_graphs.h \
	src/cli/main.c \
	src/cli/partition.c \
	src/cli/planted.c \
	src/cli/planted.h \
	src/cli/sample.c \
	src/cli/serve.c \
	src/cli/totals.c \
	src/cli/totals.h \
	src/cli/update.c \
	src/cli/verify.c \
	src/cli/writing.c \
	src/cli/writing.h
rankhop_LDADD = $(PROGRAM_LIBS)

# A manual page is made from the --help of the program or command that it is named after.
man1_MANS = rankhop.1 rankhop-generate.1 rankhop-partition.1 rankhop-update.1 \
	rankhop-info.1 rankhop-verify.1 \
	rankhop-lookup.1 rankhop-sample.1 rankhop-serve.1 rankhop-train.1 rankhop-bench.1 \
	rankhop-bench-lookup.1 rankhop-bench-loader.1 rankhop-bench-call.1
$(man1_MANS): $(bin_PROGRAMS) src/cli/help_to_man.awk
	$(AM_V_GEN)page=$(@:.1=); \
	if test -f $$page; then ./$$page --help; else ./$${page%-*} $${page##*-} --help; fi | \
		$(AWK) -v page=$$page -v version=$(VERSION) -v others='$(man1_MANS)' \
		-f $(srcdir)/src/cli/help_to_man.awk >$@.tmp && mv $@.tmp $@
EXTRA_DIST += src/cli/help_to_man.awk
CLEANFILES += $(man1_MANS)
