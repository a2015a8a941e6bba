# What rankhop, rankhop-train and rankhop-bench share. A program links $(PROGRAM_LIBS).
noinst_LTLIBRARIES += libprogram.la
libprogram_la_SOURCES = \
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
	src/cli/common/random.h \
	src/cli/common/sampling.c \
	src/cli/common/sampling.h \
	src/cli/common/text.c \
	src/cli/common/text.h
PROGRAM_LIBS = libprogram.la librankhop.la -lm
