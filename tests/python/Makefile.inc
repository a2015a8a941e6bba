TESTS += tests/python/test_interface.sh tests/python/test_numpy.sh

# The tests that need PyTorch and PyG: make check-pyg PYG_PYTHON=a-python-with-them.
check-pyg: all
	$(AM_TESTS_ENVIRONMENT) bash $(srcdir)/tests/python/test_pyg.sh

# Likewise for DGL, with DGL_PYTHON.
check-dgl: all
	$(AM_TESTS_ENVIRONMENT) bash $(srcdir)/tests/python/test_dgl.sh
.PHONY: check-pyg check-dgl

EXTRA_DIST += \
	tests/python/alone/jobs.py \
	tests/python/alone/test_jobs.py \
	tests/python/alone/test_metis.py \
	tests/python/alone/test_package.py \
	tests/python/conftest.py \
	tests/python/distdgl/test_import_dgl.py \
	tests/python/interface.py \
	tests/python/package.sh \
	tests/python/plain.py \
	tests/python/pyg/conftest.py \
	tests/python/pyg/generated.py \
	tests/python/pyg/test_batches.py \
	tests/python/pyg/test_device.py \
	tests/python/pyg/test_generated.py \
	tests/python/pyg/test_dtypes.py \
	tests/python/pyg/test_embeddings.py \
	tests/python/pyg/test_blocks.py \
	tests/python/pyg/test_graphs.py \
	tests/python/pyg/test_hooks.py \
	tests/python/pyg/test_interface.py \
	tests/python/pyg/test_layerwise.py \
	tests/python/pyg/test_link_examples.py \
	tests/python/pyg/test_links.py \
	tests/python/pyg/test_samplers.py \
	tests/python/pyg/test_sampling.py \
	tests/python/pyg/test_tables.py \
	tests/python/pyg/test_training.py \
	tests/python/pytest.ini \
	tests/python/ranks/conftest.py \
	tests/python/ranks/test_gather.py \
	tests/python/ranks/test_graph.py \
	tests/python/ranks/test_import_pyg.py \
	tests/python/ranks/test_loader.py \
	tests/python/ranks/test_narrow.py \
	tests/python/ranks/test_parallel.py \
	tests/python/ranks/test_own_samplers.py \
	tests/python/ranks/test_update.py \
	tests/python/ranks/test_times.py \
	tests/python/ranks/test_roles.py \
	tests/python/released.txt \
	tests/python/test_dgl.sh \
	tests/python/test_interface.sh \
	tests/python/test_numpy.sh \
	tests/python/test_pyg.sh
