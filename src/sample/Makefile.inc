libcore_la_SOURCES += \
	src/sample/batch.c \
	src/sample/batch.h \
	src/sample/degrees.c \
	src/sample/draw.c \
	src/sample/draw.h \
	src/sample/filter.c \
	src/sample/hop.c \
	src/sample/index.c \
	src/sample/index.h \
	src/sample/negatives.c \
	src/sample/pick.c \
	src/sample/pick.h \
	src/sample/plan.c \
	src/sample/plan.h \
	src/sample/plan_reverses.c \
	src/sample/plan_rules.c \
	src/sample/plan_settings.c \
	src/sample/sampler.c \
	src/sample/sampler.h \
	src/sample/seeds.c \
	src/sample/state.c \
	src/sample/state.h \
	src/sample/times.c \
	src/sample/times.h
