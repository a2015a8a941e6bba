libcore_la_SOURCES += \
	src/array/array.c \
	src/array/array.h \
	src/array/cursor.c \
	src/array/cursor.h \
	src/array/quantize.c \
	src/array/quantize.h \
	src/array/reorder.c \
	src/array/reorder.h \
	src/array/repeat.c \
	src/array/repeat.h \
	src/array/scatter.c \
	src/array/scatter.h \
	src/array/sorter.c \
	src/array/sorter.h \
	src/array/spill.c \
	src/array/spill.h \
	src/array/stored.c \
	src/array/stored.h \
	src/array/task.c \
	src/array/task.h \
	src/array/views.c \
	src/array/views.h
