# What the tests reach too.
noinst_LTLIBRARIES += libtrain.la
libtrain_la_SOURCES = \
	src/train/adam.c \
	src/train/adam.h \
	src/train/matrix.c \
	src/train/matrix.h \
	src/train/reduce.c \
	src/train/reduce.h \
	src/train/rows.c \
	src/train/rows.h \
	src/train/sage.c \
	src/train/sage.h
libtrain_la_LIBADD = $(BLAS_LIBS)

bin_PROGRAMS += rankhop-train
rankhop_train_SOURCES = \
	src/train/feed.c \
	src/train/feed.h \
	src/train/main.c \
	src/train/recipe.c \
	src/train/recipe.h \
	src/train/report.c \
	src/train/report.h
rankhop_train_LDADD = libtrain.la $(PROGRAM_LIBS)
