libcore_la_SOURCES += \
	src/api/open.c \
	src/api/ops.h
