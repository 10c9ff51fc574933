# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=dash
# Captures by hand through sysfs, without cstrace. Source this on the board, and adjust the rest.
devices=/sys/bus/coresight/devices
sink=tmc_etr0
units=etm0

# set_all ATTRIBUTE VALUE: on each of $units.
set_all() {
	for unit in $units; do
		echo "$2" >"$devices/$unit/$1"
	done
}

# user_mode BITS: user space with context IDs, and these further bits of `mode`.
user_mode() {
	set_all reset 1
	set_all mode "$(printf %x $((0x40000040 | $1)))"
}

# capture COMMAND...: runs it on CPU 0, and leaves trace.bin and each unit's registers.
capture() {
	echo 1 >"$devices/$sink/enable_sink"
	set_all enable_source 1
	taskset 1 "$@"
	for unit in $units; do
		(cd "$devices/$unit" && grep . mgmt/trcconfig mgmt/trctraceid trcidr/*) >"$unit.regs"
	done
	set_all enable_source 0
	echo 0 >"$devices/$sink/enable_sink"
	if [ "$sink" = tpiu0 ]; then
		mv /host/tpiu.bin trace.bin
	else
		dd if="/dev/$sink" of=trace.bin bs=64k 2>/dev/null
	fi
}

taskset -p 2 $$ >/dev/null
[ ! -e "$devices/tmc_etr0" ] || echo 0x400000 >"$devices/tmc_etr0/buffer_size"
