libcore_la_SOURCES += \
	src/format/dataset.c \
	src/format/dataset.h \
	src/format/disk.c \
	src/format/disk.h \
	src/format/export.c \
	src/format/export.h \
	src/format/h5.c \
	src/format/h5.h \
	src/format/h5_input.c \
	src/format/h5_input.h \
	src/format/manifest.c \
	src/format/manifest.h \
	src/format/output.c \
	src/format/output.h \
	src/format/part.c \
	src/format/part.h \
	src/format/reader.c \
	src/format/reader.h \
	src/format/schema.c \
	src/format/schema.h \
	src/format/schema_pack.c \
	src/format/skeleton.c \
	src/format/skeleton.h \
	src/format/writer.c \
	src/format/writer.h
