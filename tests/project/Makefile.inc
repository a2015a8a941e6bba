project_scripts = \
	tests/project/test_exports.sh \
	tests/project/test_headers.sh \
	tests/project/test_layers.sh
TESTS += $(project_scripts)
EXTRA_DIST += $(project_scripts) tests/project/install.sh tests/support/two_hosts.sh
