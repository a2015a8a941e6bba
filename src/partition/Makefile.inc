libcore_la_SOURCES += \
	src/partition/budget.c \
	src/partition/graphs.c \
	src/partition/graphs.h \
	src/partition/held_edges.c \
	src/partition/held_edges.h \
	src/partition/job.c \
	src/partition/job.h \
	src/partition/metis.c \
	src/partition/neighbours.c \
	src/partition/owners.c \
	src/partition/partition.c \
	src/partition/ranks.c \
	src/partition/ranks.h \
	src/partition/reopen.c \
	src/partition/restream.c \
	src/partition/scatter.c \
	src/partition/scatter.h \
	src/partition/scatter_edges.c \
	src/partition/scatter_keys.c \
	src/partition/schema.c \
	src/partition/write.c
