libcore_la_SOURCES += \
	src/base/buffer.c \
	src/base/buffer.h \
	src/base/clock.h \
	src/base/dtype.c \
	src/base/dtype.h \
	src/base/hash.h \
	src/base/memory.c \
	src/base/memory.h \
	src/base/options.c \
	src/base/options.h \
	src/base/pool.c \
	src/base/pool.h \
	src/base/status.c \
	src/base/status.h \
	src/base/thread_pool.c \
	src/base/thread_pool.h \
	src/base/time_unit.c \
	src/base/time_unit.h
