libcore_la_SOURCES += \
	src/api/join.c \
	src/api/open.c
