noinst_LTLIBRARIES += libmodel.la
libmodel_la_SOURCES = \
	src/train/adam.c \
	src/train/adam.h \
	src/train/matrix.c \
	src/train/matrix.h \
	src/train/sage.c \
	src/train/sage.h
libmodel_la_LIBADD = $(BLAS_LIBS)

bin_PROGRAMS += rankhop-train
rankhop_train_SOURCES = \
	src/train/feed.c \
	src/train/feed.h \
	src/train/main.c \
	src/train/recipe.c \
	src/train/recipe.h \
	src/train/reduce.c \
	src/train/reduce.h \
	src/train/report.c \
	src/train/report.h
rankhop_train_LDADD = libmodel.la $(PROGRAM_LIBS)
