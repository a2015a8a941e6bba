libcore_la_SOURCES += \
	src/loader/agree.h \
	src/loader/blocks.c \
	src/loader/blocks.h \
	src/loader/blocks_answer.c \
	src/loader/choice.c \
	src/loader/choice.h \
	src/loader/create.c \
	src/loader/ending.c \
	src/loader/epoch.c \
	src/loader/inclusion.c \
	src/loader/inclusion.h \
	src/loader/loader.h \
	src/loader/queue.c \
	src/loader/queue.h \
	src/loader/schedule.c \
	src/loader/schedule.h \
	src/loader/share.c \
	src/loader/share.h \
	src/loader/shuffle.c \
	src/loader/shuffle.h \
	src/loader/source.c \
	src/loader/source.h \
	src/loader/table.c \
	src/loader/table.h
