# Finding rankhop's dependencies. Each search goes on after a failure, so that
# RH_STOP_IF_MISSING can name all that is missing at once.

# RH_LINKS(VAR, HEADER, FUNCTION, [TEST])
# Set rh_have_VAR to whether VAR_CFLAGS and VAR_LIBS give the function and pass the #if TEST.
AC_DEFUN([RH_LINKS], [
    rh_CPPFLAGS=$CPPFLAGS rh_LIBS=$LIBS
    CPPFLAGS="$CPPFLAGS $[]$1_CFLAGS" LIBS="$[]$1_LIBS $LIBS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <$2>
#if !(]m4_default([$4], [1])[)
#error too old
#endif]], [[void (*volatile function)(void) = (void (*)(void))$3; return !function;]])],
                   [rh_have_$1=yes], [rh_have_$1=no])
    CPPFLAGS=$rh_CPPFLAGS LIBS=$rh_LIBS
])

# RH_LIBRARY(VAR, MODULES, HEADER, FUNCTION, LIBS, [TEST])
# Set VAR_CFLAGS, VAR_LIBS and rh_have_VAR from the user's VAR_LIBS if it is set, or else from the
# first pkg-config module that works, or else from LIBS on the compiler's own paths.
AC_DEFUN([RH_LIBRARY], [
    AC_ARG_VAR([$1_CFLAGS], [compiler flags for $3, used with $1_LIBS])
    AC_ARG_VAR([$1_LIBS], [linker flags for $3, in place of a search])
    AC_MSG_CHECKING([for $3 and $4])
    rh_have_$1=no
    AS_IF([test -n "$[]$1_LIBS"], [rh_sources=given], [rh_sources="$2 plain"])
    for rh_source in $rh_sources; do
        AS_CASE([$rh_source],
                [given], [],
                [plain], [$1_CFLAGS= $1_LIBS="$5"],
                [$1_LIBS=`${PKG_CONFIG:-false} --libs $rh_source 2>/dev/null` || continue
                 $1_CFLAGS=`$PKG_CONFIG --cflags $rh_source`])
        RH_LINKS([$1], [$3], [$4], [$6])
        AS_IF([test "$rh_have_$1" = yes], [break])
    done
    AS_IF([test "$rh_have_$1" = no], [$1_CFLAGS= $1_LIBS=])
    AC_MSG_RESULT([${$1_LIBS:-no}])
])

# RH_MISSING(WHAT)
AC_DEFUN([RH_MISSING], [rh_missing="$rh_missing
  $1"])

# RH_REQUIRED(VAR, MODULES, HEADER, FUNCTION, LIBS, WHAT, [TEST])
AC_DEFUN([RH_REQUIRED], [
    RH_LIBRARY([$1], [$2], [$3], [$4], [$5], [$7])
    AS_IF([test "$rh_have_$1" = no], [RH_MISSING([$6])])
])

# RH_PREFIX(VAR, PREFIX, HEADER, LIBS, WHO)
# Set VAR_CFLAGS and VAR_LIBS for a library that WHO says is installed in PREFIX.
AC_DEFUN([RH_PREFIX], [
    test -f "$2/include/$3" || AC_MSG_ERROR([$5: there is no $2/include/$3])
    rh_folder=$2/lib
    rh_stem=`echo $4 | sed 's/^-l/lib/'`
    test -f "$2/lib64/$rh_stem.so" || test -f "$2/lib64/$rh_stem.a" && rh_folder=$2/lib64
    $1_CFLAGS="-I$2/include"
    $1_LIBS="-L$rh_folder -Wl,-rpath,$rh_folder $4"
])

# RH_OPTIONAL(NAME, VAR, MODULES, HEADER, FUNCTION, LIBS, WHAT)
# Used if found, unless --without-NAME; --with-NAME insists. Sets HAVE_NAME for C and for automake.
AC_DEFUN([RH_OPTIONAL], [
    AC_ARG_WITH([$1], [AS_HELP_STRING([--with-$1@<:@=PREFIX@:>@], [insist on $7; or --without-$1])])
    AS_CASE([$with_$1],
            [no | yes | ""], [],
            [RH_PREFIX([$2], [$with_$1], [$4], [$6], [--with-$1])
             with_$1=yes])
    AS_IF([test "$with_$1" = no], [$2_CFLAGS= $2_LIBS=], [RH_LIBRARY([$2], [$3], [$4], [$5], [$6])])
    AS_IF([test "$rh_have_$2" = yes],
          [AC_DEFINE([HAVE_]m4_toupper([$1]), [1], [Whether to use $7.])],
          [test "$with_$1" = yes], [RH_MISSING([$7])])
    AM_CONDITIONAL([HAVE_]m4_toupper([$1]), [test "$rh_have_$2" = yes])
])

AC_DEFUN([RH_MPI], [
    AC_MSG_CHECKING([whether $MPICC offers MPI 3])
    RH_LINKS([MPI], [mpi.h], [MPI_Ialltoallv], [MPI_VERSION >= 3])
    AC_MSG_RESULT([$rh_have_MPI])
    AS_IF([test "$rh_have_MPI" = no], [RH_MISSING([MPI 3.1 or later (libopenmpi-dev); see MPICC])])
    # For programs that another compiler builds. A vendor's cc has no -show, and needs no flags.
    for rh_flag in `$MPICC -show 2>/dev/null`; do
        AS_CASE([$rh_flag],
                [-I* | -D*], [MPI_CFLAGS="$MPI_CFLAGS $rh_flag"],
                [-L* | -l* | -Wl,*], [MPI_LIBS="$MPI_LIBS $rh_flag"])
    done
    AC_SUBST([MPI_CFLAGS])
    AC_SUBST([MPI_LIBS])
])

# RH_MPI_LIBRARIES(VAR, LIBS)
# Set VAR to the MPI libraries that a program loads if it is linked with LIBS.
AC_DEFUN([RH_MPI_LIBRARIES], [
    rh_LIBS=$LIBS
    LIBS="-Wl,--no-as-needed $2 $LIBS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <mpi.h>]], [[return MPI_Finalize();]])],
                   [$1=`ldd ./conftest$EXEEXT 2>/dev/null | grep -o 'libmpi[[^ /]]* =>' | sort`],
                   [$1=])
    LIBS=$rh_LIBS
])

# As RH_OPTIONAL. PT-Scotch has no file for pkg-config, and Debian keeps its headers in a folder. It
# is built for one MPI, yet links beside any other, and would then crash.
AC_DEFUN([RH_PTSCOTCH], [
    m4_pushdef([what], [PT-Scotch 7 for the same MPI (libptscotch-dev)])
    AC_ARG_WITH([ptscotch], [AS_HELP_STRING([--with-ptscotch@<:@=PREFIX@:>@],
                                            [insist on ]what[; or --without-ptscotch])])
    AC_ARG_VAR([PTSCOTCH_CFLAGS], [compiler flags for ptscotch.h, used with PTSCOTCH_LIBS])
    AC_ARG_VAR([PTSCOTCH_LIBS], [linker flags for ptscotch.h, in place of a search])
    rh_scotch_libs='-lscotch -lptscotcherr'
    AS_CASE([$with_ptscotch],
            [no | yes | ""], [],
            [RH_PREFIX([PTSCOTCH], [$with_ptscotch], [ptscotch.h], [-lptscotch], [--with-ptscotch])
             PTSCOTCH_LIBS="$PTSCOTCH_LIBS $rh_scotch_libs" with_ptscotch=yes])
    AS_IF([test -z "$PTSCOTCH_LIBS"],
          [PTSCOTCH_CFLAGS='-idirafter /usr/include/scotch' PTSCOTCH_LIBS="-lptscotch $rh_scotch_libs"])
    AC_MSG_CHECKING([for ptscotch.h and SCOTCH_contextBindDgraph])
    rh_have_PTSCOTCH=no rh_cause=
    AS_IF([test "$with_ptscotch" != no], [
        rh_flags=$PTSCOTCH_CFLAGS
        PTSCOTCH_CFLAGS="$rh_flags -include stdint.h -include stdio.h"
        RH_LINKS([PTSCOTCH], [ptscotch.h], [SCOTCH_contextBindDgraph], [SCOTCH_VERSION >= 7])
        PTSCOTCH_CFLAGS=$rh_flags])
    AS_IF([test "$rh_have_PTSCOTCH" = yes], [
        RH_MPI_LIBRARIES([rh_ours], [])
        RH_MPI_LIBRARIES([rh_both], [$PTSCOTCH_LIBS])
        test "$rh_ours" = "$rh_both" || rh_have_PTSCOTCH=no rh_cause=', it is for another MPI'])
    AS_IF([test "$rh_have_PTSCOTCH" = yes],
          [AC_DEFINE([HAVE_PTSCOTCH], [1], [Whether to use PT-Scotch.])],
          [PTSCOTCH_CFLAGS= PTSCOTCH_LIBS=
           AS_IF([test "$with_ptscotch" = yes], [RH_MISSING(what)])])
    AC_MSG_RESULT([${PTSCOTCH_LIBS:-no$rh_cause}])
    m4_popdef([what])
])

# Where GNU libiconv is installed, as with conda, its header hides the C library's.
AC_DEFUN([RH_ICONV], [
    RH_LINKS([ICONV], [iconv.h], [iconv_open])
    AS_IF([test "$rh_have_ICONV" = no], [
        LIBS="$LIBS -liconv"
        RH_LINKS([ICONV], [iconv.h], [iconv_open])])
    AS_IF([test "$rh_have_ICONV" = no], [RH_MISSING([iconv (libc6-dev)])])
])

AC_DEFUN([RH_HDF5], [
    AC_ARG_WITH([hdf5], [AS_HELP_STRING([--with-hdf5=PREFIX], [use the HDF5 installed in PREFIX])])
    AC_ARG_VAR([HDF5_ROOT], [as --with-hdf5; modules of HDF5 often set it])
    AS_CASE([$with_hdf5],
            [no], [AC_MSG_ERROR([rankhop cannot do without HDF5])],
            [yes | ""],
            [AS_IF([test -n "$HDF5_LIBS" || test -z "$HDF5_ROOT"], [],
                   [test -f "$HDF5_ROOT/include/hdf5.h"],
                   [RH_PREFIX([HDF5], [$HDF5_ROOT], [hdf5.h], [-lhdf5], [HDF5_ROOT])],
                   [AC_MSG_WARN([HDF5_ROOT has no include/hdf5.h, so HDF5 is searched for])])],
            [RH_PREFIX([HDF5], [$with_hdf5], [hdf5.h], [-lhdf5], [--with-hdf5])])
    RH_REQUIRED([HDF5], [hdf5 hdf5-serial], [hdf5.h], [H5Fopen], [-lhdf5],
                [HDF5 1.10.2 or later (libhdf5-dev); see --with-hdf5], [H5_VERSION_GE(1, 10, 2)])
])

# libtool drops linker flags, such as a run path, from the libraries of a convenience library.
# So those of the dependencies go on every link.
AC_DEFUN([RH_KEEP_LINKER_FLAGS], [
    for rh_flag in $1; do
        AS_CASE([$rh_flag], [-Wl,-rpath* | -Wl,-R* | -Wl,/*], [LIBS="$LIBS $rh_flag"])
    done
])

AC_DEFUN([RH_STOP_IF_MISSING], [
    AS_IF([test -n "$rh_missing"],
          [AC_MSG_ERROR([these are missing (with their Debian packages):$rh_missing])])
])
