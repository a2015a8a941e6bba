libcore_la_SOURCES += \
	src/format/book.h \
	src/format/dataset.h \
	src/format/export.h \
	src/format/foreign.h \
	src/format/part.h \
	src/format/schema.h
