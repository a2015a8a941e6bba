libcore_la_SOURCES += \
	src/sample/batch.h \
	src/sample/plan.h \
	src/sample/sampler.h
