libcore_la_SOURCES += \
	src/ingest/array.c \
	src/ingest/array.h \
	src/ingest/input.h \
	src/ingest/task.c \
	src/ingest/task.h \
	src/ingest/whole.c \
	src/ingest/whole.h
