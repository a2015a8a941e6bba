libcore_la_SOURCES += \
	src/loader/agree.h \
	src/loader/blocks.h \
	src/loader/choice.h \
	src/loader/inclusion.h \
	src/loader/loader.h \
	src/loader/queue.h \
	src/loader/schedule.h \
	src/loader/share.h \
	src/loader/shuffle.h \
	src/loader/source.h \
	src/loader/table.h
