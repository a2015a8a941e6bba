AC_PREREQ([2.69])
AC_INIT([rankhop], [1.1.0])
AC_CONFIG_SRCDIR([include/rankhop.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

# libtool's current:revision:age, revised at each release.
AC_SUBST([RANKHOP_ABI], [2:0:1])

AC_ARG_VAR([MPICC], [the MPI C compiler, which compiles everything @<:@mpicc@:>@])
AC_CHECK_PROGS([MPICC], [mpicc])
AS_IF([test -z "$MPICC"],
      [AC_MSG_ERROR([no MPI C compiler: install libopenmpi-dev, or set MPICC])])
CC=$MPICC
AC_PROG_CC
AC_SYS_LARGEFILE
AM_PROG_AR
LT_INIT
m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([install pkg-config, then run autoreconf again])])
PKG_PROG_PKG_CONFIG

RH_MPI
RH_HDF5
RH_REQUIRED([XXHASH], [libxxhash], [xxhash.h], [XXH3_64bits], [-lxxhash], [xxHash (libxxhash-dev)])
RH_REQUIRED([ZLIB], [zlib], [zlib.h], [inflate], [-lz], [zlib (zlib1g-dev)])
RH_REQUIRED([LIBZIP], [libzip], [zip.h], [zip_open], [-lzip], [libzip (libzip-dev)])
RH_OPTIONAL([metis], [METIS], [metis], [metis.h], [METIS_PartGraphKway], [-lmetis],
            [METIS (libmetis-dev)])
RH_PTSCOTCH
RH_OPTIONAL([cblas], [BLAS], [openblas cblas blas], [cblas.h], [cblas_sgemm], [-lopenblas],
            [CBLAS (libopenblas-dev)])
RH_LIBRARY([CHECK], [check], [check.h], [srunner_create], [-lcheck])
RH_LIBRARY([JANSSON], [jansson], [jansson.h], [json_dumps], [-ljansson])
AM_CONDITIONAL([HAVE_TEST_LIBS], [test "$rh_have_CHECK" = yes && test "$rh_have_JANSSON" = yes])
RH_ICONV
RH_STOP_IF_MISSING

AC_SUBST([DEPS_CFLAGS], ["$XXHASH_CFLAGS $ZLIB_CFLAGS $LIBZIP_CFLAGS $METIS_CFLAGS $PTSCOTCH_CFLAGS"])
AC_SUBST([DEPS_LIBS], ["$XXHASH_LIBS $ZLIB_LIBS $LIBZIP_LIBS"])
RH_KEEP_LINKER_FLAGS([$HDF5_LIBS $DEPS_LIBS $METIS_LIBS $PTSCOTCH_LIBS $BLAS_LIBS $CHECK_LIBS \
                      $JANSSON_LIBS])

AC_CONFIG_FILES([Makefile
                 rankhop.pc:src/rankhop.pc.in
                 rankhop-uninstalled.pc:src/rankhop-uninstalled.pc.in
                 rankhopConfigVersion.cmake:packaging/rankhopConfigVersion.cmake.in])
AC_OUTPUT

AC_MSG_RESULT([
rankhop $PACKAGE_VERSION, to be installed in $prefix
  MPI compiler  $MPICC $CFLAGS
  HDF5          $HDF5_LIBS
  METIS         ${METIS_LIBS:-no: partitioning uses the other methods}
  PT-Scotch     ${PTSCOTCH_LIBS:-no: with --parallel, rank 0 chooses the owners}
  CBLAS         ${BLAS_LIBS:-no: rankhop-train multiplies with its own loops}
  Check         ${CHECK_LIBS:-no: make check needs it}
  Jansson       ${JANSSON_LIBS:-no: make check needs it}
])
