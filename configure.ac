# SPDX-License-Identifier: Apache-2.0
AC_PREREQ([2.69])
AC_INIT([cstrace], [0.2.0])
AC_CONFIG_SRCDIR([cli/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux/m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-pax dist-xz no-dist-gzip -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
PKG_PROG_PKG_CONFIG
# To libtool, -static means only our own libraries. Give LDFLAGS=-static its usual meaning.
AS_CASE([" $LDFLAGS "], [*" -static "*], [
	enable_shared=no enable_static=yes PKG_CONFIG="$PKG_CONFIG --static"
	AC_SUBST([STATIC_LDFLAGS], [-all-static])
	AC_DEFINE([STATIC_PROGRAMS], [1], [Define if the programs cannot load libraries.])
])
LT_INIT([disable-static])
PKG_INSTALLDIR

AC_ARG_ENABLE([service],
	[AS_HELP_STRING([--disable-service], [leave out cstraced, `cstrace ctl' and libsystemd])],
	[], [enable_service=yes])
AC_ARG_ENABLE([analysis],
	[AS_HELP_STRING([--disable-analysis],
		[leave out libdw, libiberty, libzstd, liblzma and the outputs that need them])],
	[], [enable_analysis=yes])
AC_ARG_ENABLE([man-pages],
	[AS_HELP_STRING([--disable-man-pages], [leave out the manual pages, as a cross build does])],
	[], [AS_IF([test "$cross_compiling" = no], [enable_man_pages=yes])])
AC_ARG_ENABLE([werror],
	[AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])],
	[], [enable_werror=no])

PKG_CHECK_MODULES([LIBELF], [libelf])
PKG_CHECK_MODULES([ZLIB], [zlib])
PKG_CHECK_MODULES([YAML], [yaml-0.1])
AC_CHECK_LIB([fdt], [fdt_check_full], [AC_SUBST([FDT_LIBS], [-lfdt])],
	[AC_MSG_ERROR([libfdt is missing; on Debian, install libfdt-dev])])
AC_SEARCH_LIBS([argp_parse], [argp], [],
	[AC_MSG_ERROR([this C library has no argp; install argp-standalone])])
# Before version 2.34, glibc kept dlopen() in a library of its own.
AC_CHECK_LIB([dl], [dlopen], [AC_SUBST([DL_LIBS], [-ldl])])

AS_IF([test "$enable_analysis" = yes], [
	PKG_CHECK_MODULES([LIBDW], [libdw])
	PKG_CHECK_MODULES([ZSTD], [libzstd])
	PKG_CHECK_MODULES([LZMA], [liblzma])
	AC_CHECK_LIB([iberty], [cplus_demangle], [AC_SUBST([IBERTY_LIBS], [-liberty])],
		[AC_MSG_ERROR([libiberty is missing; install libiberty-dev, or use --disable-analysis])])
	library_modules="libzstd liblzma"
	AC_SUBST([SOURCE_PRIVATE_LIBS], [$($PKG_CONFIG --static --libs-only-l libdw)])
	AC_DEFINE([HAVE_ANALYSIS], [1], [Define to build the outputs that need DWARF.])
])
AS_IF([test "$enable_service" = yes], [
	PKG_CHECK_MODULES([SYSTEMD], [libsystemd])
	AC_DEFINE([HAVE_SERVICE], [1], [Define to build cstraced and its client.])
])
# Names alone, so that libcstrace.pc holds no path of a cross build's sysroot.
AC_SUBST([PRIVATE_LIBS], [$($PKG_CONFIG --static --libs-only-l libelf yaml-0.1 zlib $library_modules)])
PKG_CHECK_MODULES([CMOCKA], [cmocka json-c], [have_cmocka=yes], [have_cmocka=no])

AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])
AM_CONDITIONAL([ANALYSIS], [test "$enable_analysis" = yes])
AM_CONDITIONAL([SERVICE], [test "$enable_service" = yes])
AM_CONDITIONAL([MAN_PAGES], [test "$enable_man_pages" = yes])
AM_CONDITIONAL([UNIT_TESTS], [test "$have_cmocka" = yes])

AC_CONFIG_FILES([Makefile decoder/api/libcstrace.pc decoder/debuginfo/libcstrace-source.pc])
AC_OUTPUT
