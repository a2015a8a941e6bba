libcore_la_SOURCES += \
	src/partition/budget.c \
	src/partition/graphs.c \
	src/partition/graphs.h \
	src/partition/held_edges.c \
	src/partition/held_edges.h \
	src/partition/job.c \
	src/partition/job.h \
	src/partition/keep.c \
	src/partition/keep.h \
	src/partition/metis.c \
	src/partition/neighbours.c \
	src/partition/owners.c \
	src/partition/partition.c \
	src/partition/ranks.c \
	src/partition/ranks.h \
	src/partition/reopen.c \
	src/partition/reopen.h \
	src/partition/restream.c \
	src/partition/revise.c \
	src/partition/revise.h \
	src/partition/scatter.c \
	src/partition/scatter.h \
	src/partition/scatter_edges.c \
	src/partition/scatter_keys.c \
	src/partition/schema.c \
	src/partition/split.c \
	src/partition/write.c
