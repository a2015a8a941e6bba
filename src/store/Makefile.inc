libcore_la_SOURCES += \
	src/store/build/assemble.c \
	src/store/build/builder.c \
	src/store/build/staged.h \
	src/store/graph/attrs.c \
	src/store/graph/graph.c \
	src/store/graph/graph.h \
	src/store/graph/rows.c \
	src/store/graph/rows.h \
	src/store/lookup/cache.c \
	src/store/lookup/directory.c \
	src/store/lookup/lookup.c \
	src/store/lookup/lookup.h \
	src/store/mutable/mutable_attr.c \
	src/store/mutable/mutable_attr.h \
	src/store/mutable/results.c \
	src/store/query/keys.c \
	src/store/query/sets.c \
	src/store/query/structure.c \
	src/store/route/route.c \
	src/store/route/route.h
