EXTRA_DIST += tests/support/two_hosts.sh
