# SPDX-License-Identifier: Apache-2.0
ACLOCAL_AMFLAGS = -I build-aux/m4

AM_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -include config.h \
	-I$(top_srcdir) -I$(top_srcdir)/decoder/include \
	-DSYSCONFDIR='"$(sysconfdir)"' -DLOCALSTATEDIR='"$(localstatedir)"' \
	$(LIBELF_CFLAGS) $(YAML_CFLAGS) $(LIBDW_CFLAGS) \
	$(ZSTD_CFLAGS) $(LZMA_CFLAGS) $(SYSTEMD_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -fno-semantic-interposition \
	-Wall -Wextra -Wshadow -Wmissing-prototypes -Wformat=2 -Wno-format-nonliteral $(WERROR)
AM_LDFLAGS = -Wl,--as-needed $(STATIC_LDFLAGS)
AM_DEFAULT_SOURCE_EXT = .c

# Each folder's Makemodule.am adds its sources to one of these, which run down the layers.
noinst_LTLIBRARIES = librecorder.la liboutput.la libdebuginfo.la libdecoder.la
librecorder_la_SOURCES =
librecorder_la_LIBADD = $(FDT_LIBS) $(ZLIB_LIBS)
liboutput_la_SOURCES =
liboutput_la_LIBADD = $(DL_LIBS)
libdebuginfo_la_SOURCES =
libdebuginfo_la_LIBADD = $(LIBDW_LIBS)
libdecoder_la_SOURCES =
libdecoder_la_LIBADD = $(LIBELF_LIBS) $(YAML_LIBS) $(ZLIB_LIBS) $(ZSTD_LIBS) $(LZMA_LIBS) \
	$(IBERTY_LIBS) $(DL_LIBS)
every_layer = librecorder.la liboutput.la libdebuginfo.la libdecoder.la

sbin_PROGRAMS =
check_PROGRAMS =
check_LTLIBRARIES =
EXTRA_DIST =
CLEANFILES =

include common/util/Makemodule.am
include common/format/Makemodule.am
include decoder/image/Makemodule.am
include decoder/process/Makemodule.am
include decoder/isa/Makemodule.am
include decoder/frame/Makemodule.am
include decoder/protocol/Makemodule.am
include decoder/flow/Makemodule.am
include decoder/input/Makemodule.am
include decoder/engine/Makemodule.am
include decoder/stacks/Makemodule.am
include decoder/index/Makemodule.am
include decoder/export/Makemodule.am
include decoder/api/Makemodule.am
include decoder/debuginfo/Makemodule.am
include decoder/analysis/Makemodule.am
include decoder/output/Makemodule.am
include daemon/hw/Makemodule.am
include daemon/plan/Makemodule.am
include daemon/backend/Makemodule.am
include daemon/process/Makemodule.am
include daemon/code/Makemodule.am
include daemon/trigger/Makemodule.am
include daemon/session/Makemodule.am
include daemon/doctor/Makemodule.am
include daemon/service/Makemodule.am
include cli/Makemodule.am
include cli/gdb/Makemodule.am
include python/Makemodule.am
include tests/Makemodule.am
include install.am
