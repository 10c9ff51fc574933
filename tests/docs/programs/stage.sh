# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=dash
# Makes, on the board, the files that the manual's examples read. Source this there.

# trace_by_hand: leaves a run of ./program in the ETR, and trace.bin as well unless dd does nothing.
trace_by_hand() (
	# shellcheck source=tests/board/programs/raw-capture.sh
	. /opt/bin/raw-capture.sh
	user_mode $((1 << 27))
	capture ./program
)

# hand_over FILE: packs this folder for the host. The shared folder is slow with small writes.
hand_over() {
	tar -cf /tmp/folder.tar .
	dd if=/tmp/folder.tar of="$1" bs=500k
}

# The board has no bash, which `perf archive` is written in.
perf_archive() {
	rm -rf ~/.debug/'[kernel.kallsyms]'
	tar -cjf perf.data.tar.bz2 -C ~/.debug .
}

start_process() {
	./program forever &
	export PID=$!
	trap 'kill $PID' EXIT
}

make_stage() {
	cstrace record -- ./program
	cstrace record -o good.out -- ./program good
	cstrace record -o bad.out -- ./program bad
	cstrace record -o probe.out --sink=tpiu -- ./program
	mv /host/tpiu.bin probe.bin
	perf record -e cs_etm//u -- ./program
	rm -rf ~/.debug/'[kernel.kallsyms]'
	cp -a ~/.debug .
	trace_by_hand
	start_process
	until grep -q program "/proc/$PID/comm"; do :; done
	cat "/proc/$PID/maps" >maps.txt
}
