libcore_la_SOURCES += \
	src/sample/batch.h \
	src/sample/call.h \
	src/sample/crew.h \
	src/sample/draw.h \
	src/sample/entries.h \
	src/sample/growth.h \
	src/sample/index.h \
	src/sample/negatives.h \
	src/sample/numbering.h \
	src/sample/pick.h \
	src/sample/plan.h \
	src/sample/question.h \
	src/sample/retry.h \
	src/sample/sampler.h \
	src/sample/seeds.h \
	src/sample/times.h \
	src/sample/urn.h
