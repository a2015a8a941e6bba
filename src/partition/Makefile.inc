libcore_la_SOURCES += \
	src/partition/budget.c \
	src/partition/graphs.c \
	src/partition/graphs.h \
	src/partition/job.h \
	src/partition/metis.c \
	src/partition/neighbours.c \
	src/partition/owners.c \
	src/partition/partition.c \
	src/partition/reopen.c \
	src/partition/restream.c \
	src/partition/scatter.c \
	src/partition/schema.c
