bench_timing_sources = \
	bench/program/ids.c \
	bench/program/ids.h \
	bench/program/measure.c \
	bench/program/measure.h \
	bench/program/report.c \
	bench/program/report.h \
	bench/program/usage.c \
	bench/program/usage.h

bin_PROGRAMS += rankhop-bench
rankhop_bench_SOURCES = \
	$(bench_timing_sources) \
	bench/program/bench.c \
	bench/program/bench.h \
	bench/program/call.c \
	bench/program/loader.c \
	bench/program/lookup.c \
	bench/program/main.c \
	bench/program/witness.c \
	bench/program/witness.h
rankhop_bench_LDADD = $(PROGRAM_LIBS)

noinst_PROGRAMS += bench/limit
bench_limit_SOURCES = $(bench_timing_sources) bench/program/limit.c
bench_limit_LDADD = $(PROGRAM_LIBS)

noinst_PROGRAMS += bench/partition
bench_partition_SOURCES = bench/program/partition.c bench/program/usage.c bench/program/usage.h
bench_partition_LDADD = $(PROGRAM_LIBS)

# Linked with the library's objects, since SimGrid loads one file.
noinst_PROGRAMS += bench/latency
bench_latency_SOURCES = bench/program/latency.c
bench_latency_LDADD = libcore.la

EXTRA_DIST += \
	bench/accuracy.sh \
	bench/compare.py \
	bench/cuts.py \
	bench/dgl_peer.py \
	bench/embeddings.py \
	bench/figures.py \
	bench/gpu.py \
	bench/graphs_peer.py \
	bench/harness.py \
	bench/hubs.py \
	bench/link_accuracy.py \
	bench/make_env.sh \
	bench/make_graph.py \
	bench/model.py \
	bench/molecules.py \
	bench/parallel.py \
	bench/parquet.py \
	bench/plot.py \
	bench/pyg_peer.py \
	bench/python_epoch.py \
	bench/python_graphs.py \
	bench/python_loader.py \
	bench/run \
	bench/simulate \
	bench/tables.py \
	bench/training.py \
	bench/trials.py \
	bench/workloads.py
