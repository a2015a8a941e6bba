libcore_la_SOURCES += \
	src/loader/balance.c \
	src/loader/balance.h \
	src/loader/batch_list.c \
	src/loader/cache_fill.c \
	src/loader/create.c \
	src/loader/epoch.c \
	src/loader/loader.h \
	src/loader/packing.c \
	src/loader/packing.h \
	src/loader/prefetch.c \
	src/loader/prefetch.h \
	src/loader/schedule.c \
	src/loader/seed_list.c \
	src/loader/seed_list.h \
	src/loader/seed_scan.c \
	src/loader/stored_links.c \
	src/loader/stored_links.h
