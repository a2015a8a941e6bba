# What both the library and the programs need. It is not installed, and uses neither of them.
noinst_LTLIBRARIES += libutility.la
libutility_la_SOURCES = \
	src/util/launcher.h \
	src/util/npy_header.c \
	src/util/npy_header.h \
	src/util/random.h \
	src/util/size.c \
	src/util/size.h \
	src/util/text.c \
	src/util/text.h
