# SPDX-License-Identifier: Apache-2.0
ACLOCAL_AMFLAGS = -I build-aux/m4

AM_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -include config.h \
	-I$(top_srcdir) -I$(top_srcdir)/decoder/include \
	-DSYSCONFDIR='"$(sysconfdir)"' -DLOCALSTATEDIR='"$(localstatedir)"' \
	$(LIBELF_CFLAGS) $(YAML_CFLAGS) $(INIH_CFLAGS) $(LIBDW_CFLAGS) \
	$(CAPSTONE_CFLAGS) $(ZSTD_CFLAGS) $(SYSTEMD_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -fno-semantic-interposition \
	-Wall -Wextra -Wshadow -Wmissing-prototypes -Wformat=2 -Wno-format-nonliteral $(WERROR)
AM_LDFLAGS = -Wl,--as-needed $(STATIC_LDFLAGS)
AM_DEFAULT_SOURCE_EXT = .c

# Each folder is a convenience library. These lists run down the layers, in link order.
decoder_libs = decoder/api/libapi.la decoder/input/libinput.la decoder/input/perf/libperf.la \
	decoder/flow/libflow.la decoder/protocol/libprotocol.la decoder/frame/libframe.la \
	decoder/isa/libisa.la decoder/image/libimage.la common/libcommon.la
output_libs = decoder/output/calls/libcalls.la decoder/output/liboutput.la \
	decoder/analysis/libanalysis.la
capture_libs = daemon/capture/libcapture.la daemon/hw/libhw.la

sbin_PROGRAMS =
check_PROGRAMS =
check_LTLIBRARIES =
noinst_LTLIBRARIES =
EXTRA_DIST =
CLEANFILES =

include common/Makemodule.am
include decoder/image/Makemodule.am
include decoder/isa/Makemodule.am
include decoder/frame/Makemodule.am
include decoder/protocol/Makemodule.am
include decoder/flow/Makemodule.am
include decoder/input/Makemodule.am
include decoder/input/perf/Makemodule.am
include decoder/api/Makemodule.am
include decoder/analysis/Makemodule.am
include decoder/output/Makemodule.am
include decoder/output/calls/Makemodule.am
include daemon/hw/Makemodule.am
include daemon/capture/Makemodule.am
include daemon/service/Makemodule.am
include cli/Makemodule.am
include tests/Makemodule.am
include install.am
