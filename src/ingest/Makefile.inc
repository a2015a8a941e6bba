libcore_la_SOURCES += \
	src/ingest/array.c \
	src/ingest/array.h \
	src/ingest/assemble.c \
	src/ingest/assemble.h \
	src/ingest/draft.c \
	src/ingest/draft.h \
	src/ingest/input.c \
	src/ingest/input.h \
	src/ingest/npy.c \
	src/ingest/npy.h \
	src/ingest/npz.c \
	src/ingest/settings.c \
	src/ingest/settings.h \
	src/ingest/spill.c \
	src/ingest/spill.h \
	src/ingest/stored.c \
	src/ingest/stored.h \
	src/ingest/stream.c \
	src/ingest/stream.h \
	src/ingest/task.c \
	src/ingest/task.h \
	src/ingest/views.c \
	src/ingest/views.h \
	src/ingest/whole.c \
	src/ingest/whole.h
