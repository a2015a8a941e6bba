libcore_la_SOURCES += \
	src/store/attrs.h \
	src/store/cache.h \
	src/store/directory.h \
	src/store/errand.h \
	src/store/fetch.h \
	src/store/graph.h \
	src/store/holders.h \
	src/store/inquiry.h \
	src/store/life.h \
	src/store/lookup.h \
	src/store/pool.h \
	src/store/rows.h \
	src/store/service.h \
	src/store/staged.h \
	src/store/tables.h
