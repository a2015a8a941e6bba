libcore_la_SOURCES += \
	src/sample/adjacency.h \
	src/sample/batch.c \
	src/sample/batch.h \
	src/sample/degrees.c \
	src/sample/draw.c \
	src/sample/draw.h \
	src/sample/filter.c \
	src/sample/hop.c \
	src/sample/id_map.c \
	src/sample/id_map.h \
	src/sample/index.c \
	src/sample/index.h \
	src/sample/labor.c \
	src/sample/merge.c \
	src/sample/negatives.c \
	src/sample/negatives.h \
	src/sample/pick.c \
	src/sample/pick.h \
	src/sample/plan.c \
	src/sample/plan.h \
	src/sample/sampler.c \
	src/sample/sampler.h \
	src/sample/seeds.c \
	src/sample/state.c \
	src/sample/state.h \
	src/sample/times.c \
	src/sample/times.h
