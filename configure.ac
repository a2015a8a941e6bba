AC_PREREQ([2.69])
AC_INIT([rankhop], [1.0.0])
AC_CONFIG_SRCDIR([include/rankhop.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

# libtool's current:revision:age, revised at each release.
AC_SUBST([RANKHOP_ABI], [1:0:0])

AC_ARG_VAR([MPICC], [the MPI C compiler, which compiles everything @<:@mpicc@:>@])
AC_CHECK_PROGS([MPICC], [mpicc])
AS_IF([test -z "$MPICC"],
      [AC_MSG_ERROR([no MPI C compiler: install libopenmpi-dev, or set MPICC])])
CC=$MPICC
AC_PROG_CC
AM_PROG_AR
LT_INIT
PKG_PROG_PKG_CONFIG

PKG_CHECK_MODULES([HDF5], [hdf5 >= 1.10])
PKG_CHECK_MODULES([DEPS], [libxxhash zlib libzip])
PKG_CHECK_MODULES([JANSSON], [jansson])
PKG_CHECK_MODULES([CHECK], [check])
PKG_CHECK_MODULES([BLAS], [openblas], [AC_DEFINE([HAVE_CBLAS], [1], [Whether a CBLAS is present.])],
                  [:])
AC_CHECK_LIB([metis], [METIS_PartGraphKway],
             [METIS_LIBS=-lmetis; AC_DEFINE([HAVE_METIS], [1], [Whether METIS is present.])])
AC_SUBST([METIS_LIBS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
