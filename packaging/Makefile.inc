# What setup.py puts in a wheel. It configures with -fPIC, and writes _native.c.
WHEEL_LIBRARY = wheel/librankhop.so.1
WHEEL_LINK = $(CC) -shared -pthread -I$(srcdir)/include $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) \
	-Wl,-rpath,'$$ORIGIN' -s -o $@
WHEEL_PROGRAM = $(srcdir)/src/python/program.c .libs/libprogram.a $(WHEEL_LIBRARY) $(LIBS) -lm

wheel-files: wheel/_native.abi3.so wheel/rankhop.so wheel/rankhop-train.so wheel/rankhop-bench.so
.PHONY: wheel-files
$(WHEEL_LIBRARY): librankhop.la libprogram.la
	$(AM_V_GEN)$(MKDIR_P) wheel && cp .libs/$(@F) $@
wheel/_native.abi3.so: $(WHEEL_LIBRARY)
	$(AM_V_CCLD)$(WHEEL_LINK) -I'$(PYTHON_INCLUDE)' $(srcdir)/src/python/_native.c \
		$(srcdir)/src/python/glue.c $(WHEEL_LIBRARY)
wheel/rankhop.so: $(rankhop_OBJECTS) $(WHEEL_LIBRARY)
	$(AM_V_CCLD)$(WHEEL_LINK) $(rankhop_OBJECTS) $(WHEEL_PROGRAM)
wheel/rankhop-train.so: $(rankhop_train_OBJECTS) libtrain.la $(WHEEL_LIBRARY)
	$(AM_V_CCLD)$(WHEEL_LINK) $(rankhop_train_OBJECTS) .libs/libtrain.a $(WHEEL_PROGRAM) $(BLAS_LIBS)
wheel/rankhop-bench.so: $(rankhop_bench_OBJECTS) $(WHEEL_LIBRARY)
	$(AM_V_CCLD)$(WHEEL_LINK) $(rankhop_bench_OBJECTS) $(WHEEL_PROGRAM)

cmakedir = $(libdir)/cmake/rankhop
cmake_DATA = rankhopConfig.cmake rankhopConfigVersion.cmake
rankhopConfig.cmake: packaging/rankhopConfig.cmake.in Makefile
	$(AM_V_GEN)sed -e 's|[@]libdir@|$(libdir)|' -e 's|[@]includedir@|$(includedir)|' \
		-e 's|[@]MPI_CFLAGS@|$(MPI_CFLAGS)|' -e 's|[@]MPI_LIBS@|$(MPI_LIBS)|' \
		-e 's|[@]PRIVATE_LIBS@|$(libcore_la_LIBADD) $(LIBS)|' -e 's|[^ "]*\.la ||g' \
		$(srcdir)/packaging/rankhopConfig.cmake.in >$@
CLEANFILES += rankhopConfig.cmake

EXTRA_DIST += \
	MANIFEST.in \
	packaging/add_licences.py \
	packaging/make_wheel.sh \
	packaging/rankhopConfig.cmake.in \
	packaging/spack/packages/rankhop/package.py \
	packaging/spack/repo.yaml \
	pyproject.toml \
	setup.py \
	src/python/_rankhop_wheel/__init__.py \
	src/python/_rankhop_wheel/programs.py \
	src/python/program.c
