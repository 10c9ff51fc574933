# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=sh
# Helpers for jobs that tamper with the trace hardware, and compare its state.

devices=/sys/bus/coresight/devices

# put ATTRIBUTE VALUE...: writes each pair to both units.
put() {
	while [ $# -gt 0 ]; do
		echo "$2" >"$devices/etm0/$1"
		echo "$2" >"$devices/etm1/$1"
		shift 2
	done
}

# show FILE...: each with its first line. Only builtins, since a process is slow to start here.
show() {
	for file; do
		[ -f "$file" ] || continue
		value=
		read -r value 2>/dev/null <"$file" || true
		echo "$file=$value"
	done
}

# Every attribute of the units and sinks, and every address comparator.
attributes() {
	show "$devices"/etm*/* "$devices"/t*/* "$devices"/tmc_*/mgmt/ctl
	for unit in "$devices"/etm*; do
		read -r selected <"$unit/addr_idx"
		for index in 0 1 2 3 4 5 6 7; do
			echo $index >"$unit/addr_idx"
			show "$unit/addr_cmp_view"
		done
		echo "$selected" >"$unit/addr_idx"
	done
}

# Settings that neither `reset` nor a recording would leave.
make_unusual() {
	put reset 1 mode 8000800 syncfreq a cyc_threshold 40 event_ts 1 cntr_idx 1 cntrldvr 5 \
		res_idx 3 res_ctrl 10001 ctxid_pid 55 seq_idx 1 seq_event 1 addr_idx 0 addr_start 500 \
		addr_idx 2 addr_range '1000 2000 1' addr_ctxtype ctxid addr_exlevel_s_ns 21
	echo 0x200000 >"$devices/tmc_etr0/buffer_size"
	echo 1 >"$devices/tmc_etf0/enable_sink"
}

# wait_until COMMAND...: for up to a minute.
wait_until() {
	for _ in $(seq 600); do
		"$@" && return
		sleep 0.1
	done
	return 1
}

etr_is_running() {
	read -r control <"$devices/tmc_etr0/mgmt/ctl"
	[ "$control" = 0x1 ]
}

# try NAME COMMAND...: keeps its output and status in NAME.txt.
try() {
	name=$1 status=0
	shift
	"$@" >"$name.txt" 2>&1 || status=$?
	echo "status $status" >>"$name.txt"
}
