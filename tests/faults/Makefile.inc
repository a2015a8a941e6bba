check_LTLIBRARIES += libhooks.la
libhooks_la_SOURCES = tests/faults/hooks.c tests/faults/hooks.h tests/faults/hooks_hdf5.c
HOOKED_LIBS = libhooks.la $(RIG_LIBS)
HOOKED_FLAGS = \
	-Wl,--wrap=calloc -Wl,--wrap=posix_memalign -Wl,--wrap=free -Wl,--wrap=mmap \
	-Wl,--wrap=munmap -Wl,--wrap=pthread_create -Wl,--wrap=H5Aexists -Wl,--wrap=H5Aget_space \
	-Wl,--wrap=H5Aopen -Wl,--wrap=H5Aread -Wl,--wrap=H5Dcreate2 -Wl,--wrap=H5Dget_offset \
	-Wl,--wrap=H5Dget_space -Wl,--wrap=H5Dget_type -Wl,--wrap=H5Dopen2 -Wl,--wrap=H5Dread \
	-Wl,--wrap=H5Eget_auto2 -Wl,--wrap=H5Fcreate -Wl,--wrap=H5Fget_vfd_handle \
	-Wl,--wrap=H5Fopen -Wl,--wrap=H5Pcreate -Wl,--wrap=H5Pset_alignment \
	-Wl,--wrap=H5Pset_alloc_time -Wl,--wrap=H5Pset_char_encoding -Wl,--wrap=H5Pset_chunk_cache \
	-Wl,--wrap=H5Pset_create_intermediate_group -Wl,--wrap=H5Pset_elink_cb \
	-Wl,--wrap=H5Pset_fapl_sec2 -Wl,--wrap=H5Pset_file_locking -Wl,--wrap=H5Pset_fill_time \
	-Wl,--wrap=H5Pset_libver_bounds -Wl,--wrap=H5Pset_meta_block_size \
	-Wl,--wrap=H5Pset_small_data_block_size -Wl,--wrap=H5Screate_simple \
	-Wl,--wrap=H5Sget_simple_extent_dims -Wl,--wrap=H5Sget_simple_extent_npoints \
	-Wl,--wrap=H5Sget_simple_extent_type -Wl,--wrap=H5Tcopy -Wl,--wrap=H5Tenum_create \
	-Wl,--wrap=H5Tenum_insert -Wl,--wrap=H5Tequal -Wl,--wrap=H5Tget_class \
	-Wl,--wrap=H5Tget_ebias -Wl,--wrap=H5Tget_member_index -Wl,--wrap=H5Tget_nmembers \
	-Wl,--wrap=H5Tget_sign -Wl,--wrap=H5Tget_size -Wl,--wrap=H5Tset_ebias \
	-Wl,--wrap=H5Tset_fields -Wl,--wrap=H5Tset_size

check_PROGRAMS += tests/faults/test_footprint tests/faults/test_sweeps tests/faults/victim
TESTS += tests/faults/test_footprint tests/faults/test_sweeps tests/faults/test_stalls.sh \
	tests/faults/test_two_hosts.sh
EXTRA_DIST += tests/faults/ends_soon.sh tests/faults/test_stalls.sh tests/faults/test_two_hosts.sh
tests_faults_test_footprint_LDADD = $(HOOKED_LIBS)
tests_faults_test_footprint_LDFLAGS = $(HOOKED_FLAGS)
tests_faults_test_sweeps_SOURCES = tests/faults/test_sweeps.c tests/faults/trial.c \
	tests/faults/trial.h tests/faults/inputs.c tests/faults/inputs.h
tests_faults_test_sweeps_LDADD = $(HOOKED_LIBS)
tests_faults_test_sweeps_LDFLAGS = $(HOOKED_FLAGS)
tests_faults_victim_LDADD = $(HOOKED_LIBS)
tests_faults_victim_LDFLAGS = $(HOOKED_FLAGS)

# Too slow or too large for every day: minutes, 12 GiB of memory and 5 GiB of disk.
LONG_TESTS = tests/faults/long_endurance tests/faults/long_ranks tests/faults/long_sizes
check_PROGRAMS += $(LONG_TESTS)
EXTRA_DIST += tests/faults/long_sweeps.sh
tests_faults_long_ranks_LDADD = $(RIG_LIBS)
tests_faults_long_sizes_LDADD = $(RIG_LIBS)
tests_faults_long_endurance_LDADD = $(HOOKED_LIBS)
tests_faults_long_endurance_LDFLAGS = $(HOOKED_FLAGS)

.PHONY: check-long
check-long: $(LONG_TESTS) tests/faults/test_sweeps
	$(AM_TESTS_ENVIRONMENT) export RANKHOP_TEST_TIMEOUT=1800; \
	for test in $(LONG_TESTS); do $(LOG_COMPILER) ./$$test || exit; done; \
	$(SH_LOG_COMPILER) $(srcdir)/tests/faults/long_sweeps.sh
