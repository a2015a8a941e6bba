libcore_la_SOURCES += \
	src/store/errand.h \
	src/store/graph.h \
	src/store/holders.h \
	src/store/lookup.h \
	src/store/service.h
