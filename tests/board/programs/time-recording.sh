#!/bin/sh
# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=dash
# The board's half of tests/board/timing. Each tool has its default settings, and writes to memory.
PATH=/host:$PATH
size=$((8 << 20))
devices=/sys/bus/coresight/devices
cd /tmp || exit

timed() {
	stopwatch "$@" >/dev/null 2>&1
}

# A command that runs until the ETR has wrapped.
fill="until [ \$((\$(cat $devices/tmc_etr0/mgmt/sts) & 1)) = 1 ]; do head -c 200000 /dev/zero | sha1sum; done"

set_sources() {
	echo "$1" >$devices/etm0/enable_source
	echo "$1" >$devices/etm1/enable_source
}

drain_with_cstrace() {
	cstrace record --all --ring --branch-broadcast --buffer-size=$size -- sh -c "$fill" >/dev/null 2>&1
	[ "$(stat -c %s cstrace.out/tmc_etr0.bin)" = $size ]
	sed -n 's/.*"drain-time", value: "\([0-9.]*\).*/cstrace-drain \1/p' cstrace.out/cstrace.yaml \
		>>figures
}

# The time that dd takes to start is left out, as cstrace's is.
drain_with_dd() {
	echo $size >$devices/tmc_etr0/buffer_size
	echo 1 >$devices/tmc_etr0/enable_sink
	# Branch broadcast fills it sooner.
	echo 0x8000010 | tee $devices/etm0/mode >$devices/etm1/mode
	set_sources 1
	sh -c "$fill" >/dev/null
	# With the sources on, neither tool pays for freeing the buffer.
	rm -f trace.bin
	timed dd-whole dd if=/dev/tmc_etr0 of=trace.bin bs=1M
	timed dd-start dd if=/dev/null of=/dev/null bs=1M
	set_sources 0
	echo 0 >$devices/tmc_etr0/enable_sink
	[ "$(stat -c %s trace.bin)" = $size ]
}

drain_with_cstrace
drain_with_dd
timed cstrace-record cstrace record -- true
# perf's first run also fills its cache of symbols.
perf record -e cs_etm//u -- true >/dev/null 2>&1
timed perf-record perf record -e cs_etm//u -- true
cat figures
