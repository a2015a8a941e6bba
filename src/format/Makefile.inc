libcore_la_SOURCES += \
	src/format/book.c \
	src/format/book.h \
	src/format/dataset.h \
	src/format/export.h \
	src/format/foreign.h \
	src/format/holdings.c \
	src/format/holdings.h \
	src/format/part.c \
	src/format/part.h \
	src/format/schema.c \
	src/format/schema.h \
	src/format/schema_pack.c \
	src/format/schema_query.c
