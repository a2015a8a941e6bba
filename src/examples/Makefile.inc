noinst_PROGRAMS += src/examples/loader src/examples/lookup src/examples/remote_call \
	src/examples/storage_and_compute src/examples/mesh
src_examples_loader_LDADD = librankhop.la
src_examples_lookup_LDADD = librankhop.la
src_examples_mesh_LDADD = librankhop.la -lm
src_examples_remote_call_LDADD = librankhop.la
src_examples_storage_and_compute_LDADD = librankhop.la

examplesdir = $(docdir)/examples
dist_examples_DATA = src/examples/loader.c src/examples/lookup.c src/examples/remote_call.c \
	src/examples/mesh.c \
	src/examples/storage_and_compute.c src/examples/train.slurm src/examples/requeue.slurm \
	src/examples/resumable.py
