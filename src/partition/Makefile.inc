libcore_la_SOURCES += \
	src/partition/budget.c \
	src/partition/cut.h \
	src/partition/deal.c \
	src/partition/deal.h \
	src/partition/deal_edges.c \
	src/partition/deal_nodes.c \
	src/partition/job.c \
	src/partition/keys.c \
	src/partition/keys.h \
	src/partition/lanes.c \
	src/partition/lanes.h \
	src/partition/methods.h \
	src/partition/metis.c \
	src/partition/neighbours.c \
	src/partition/output.c \
	src/partition/output.h \
	src/partition/owners.c \
	src/partition/reopen.c \
	src/partition/restream.c \
	src/partition/sorter.c \
	src/partition/sorter.h \
	src/partition/tally.c \
	src/partition/walk.c \
	src/partition/walk.h
