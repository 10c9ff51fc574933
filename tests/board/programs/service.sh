# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=dash
# What the service's board tests share. Each job sources it.
STORE=/var/lib/cstrace
CONFIG=/etc/cstrace/cstraced.yaml

# configure 'KEYS': one profile with these keys, in YAML's one-line form.
configure() {
	echo "profiles: {test: {$1}}" >"$CONFIG"
}

reconfigure() {
	configure "$1"
	cstrace ctl reload
}

# override LINE...: settings for the unit, in place of any earlier ones.
override() {
	mkdir -p /run/systemd/system/cstraced.service.d
	printf '%s\n' '[Service]' "$@" >/run/systemd/system/cstraced.service.d/test.conf
	systemctl daemon-reload
}

# await COMMAND...: however slow the host is, but not for ever.
await() {
	local tries=0

	until "$@"; do
		tries=$((tries + 1))
		[ "$tries" -lt 1500 ] || { echo "gave up on: $*" >&2 && return 1; }
		usleep 100000
	done
}

exists() {
	[ -e "$1" ]
}

has() {
	exists "$STORE"/capture-*-"$1"
}

# send FOLDER NAME: copies a folder to the job's. The shared folder is slow for cp's small writes.
send() {
	tar -c -f /tmp/sent.tar -C "$1" .
	dd if=/tmp/sent.tar of="$2.tar" bs=512K status=none
}

# take TRIGGER NAME: waits for the one capture of that trigger, and moves it to the job's folder.
take() {
	await has "$1"
	cstrace ctl status >"$2.status"
	send "$STORE"/capture-*-"$1" "$2"
	rm -r "$STORE"/capture-*-"$1"
}

# The same, for a test that reads only the manifest.
take_manifest() {
	await has "$1"
	cstrace ctl status >"$2.status"
	mkdir "$2"
	dd if="$(echo "$STORE"/capture-*-"$1")/cstrace.yaml" of="$2/cstrace.yaml" bs=512K status=none
	rm -r "$STORE"/capture-*-"$1"
}

# cut_log FILE: the board's log can be moved only while nothing is traced.
cut_log() {
	cstrace ctl stop
	take-log "$1"
	cstrace ctl start
}

main_pid() {
	local pid

	read -r pid </sys/fs/cgroup/system.slice/cstraced.service/cgroup.procs
	echo "$pid"
}

is_recording() {
	cstrace ctl status 2>/dev/null | grep -q "^status .*code on CPU ${1:-}"
}

# note NAME COMMAND...: keeps the output and exit status of a command that may fail.
note() {
	local name=$1 status=0
	shift

	"$@" >"$name" 2>&1 || status=$?
	echo "exit $status" >>"$name"
}

journal() {
	journalctl --sync
	journalctl -u cstraced -o json --all --cursor-file=/run/cursor >/tmp/journal
	dd if=/tmp/journal of=journal.json bs=512K status=none
}

# Ticks of CPU time, context switches, resident KiB and descriptors.
usage() {
	local process
	process=/proc/$(main_pid)

	set -- "$process"/fd/*
	awk -v fds=$# 'NR == 1 { ticks = $14 + $15 } /ctxt_switches/ { switches += $2 }
		/^VmRSS/ { memory = $2 } END { print ticks, switches, memory, fds }' \
		"$process/stat" "$process/status"
}

attributes() {
	(cd /sys/bus/coresight/devices &&
		grep . etm?/mode etm?/syncfreq etm?/enable_source tmc_*/enable_sink tmc_etr0/buffer_size)
}
