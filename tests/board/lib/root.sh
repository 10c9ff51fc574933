# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Assembles the board's root file system from Debian's arm64 packages.

MODULES=(configfs netfs 9pnet 9pnet_virtio 9p coresight coresight-funnel coresight-replicator
	coresight-tmc coresight-tpiu coresight-etm4x)
LIBRARIES=usr/lib/aarch64-linux-gnu

# add_elf SYSROOT ROOT PATH...: copies programs or libraries, and the libraries that they need.
add_elf() {
	local sysroot=$1 root=$2 path name
	shift 2

	for path; do
		[[ ! -e $root/$path ]] || continue
		install -D "$sysroot/$path" "$root/$path"
		for name in $(readelf -d "$root/$path" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'); do
			[[ -e $sysroot/$LIBRARIES/$name ]] || name=systemd/$name
			add_elf "$sysroot" "$root" "$LIBRARIES/$name"
		done
	done
}

add_busybox() {
	local sysroot=$1 root=$2 kernel=$3 name file

	unpack_debs "$root"
	mkdir -p "$root"/{dev,etc,home/user,host,proc,root,run,sys,tmp,var/lib,var/log,var/tmp}
	chmod 1777 "$root/var/tmp"
	ln -s ../run "$root/var/run"
	install "$sysroot/bin/busybox" "$root/bin/"
	install "$HERE/guest/init" "$root/"
	install "$HERE"/guest/{board-job,take-log} "$root/bin/"
	install -m 644 "$HERE"/guest/{passwd,group} "$root/etc/"
	mkdir "$root/lib/modules"
	for name in "${MODULES[@]}"; do
		file=$(find "$kernel/lib/modules" -name "$name.ko.xz")
		xz -dc "$file" >"$root/lib/modules/$name.ko"
		echo "$name" >>"$root/etc/modules"
	done
}

add_libraries_and_perf() {
	local sysroot=$1 root=$2 name

	for name in libc.so.6 libm.so.6 libdl.so.2 libpthread.so.0 librt.so.1 libgcc_s.so.1 \
		libstdc++.so.6 libatomic.so.1 libelf.so.1 libdw.so.1 libyaml-0.so.2 libinih.so.1 \
		libjson-c.so.5 libfdt.so.1 libzstd.so.1 libsystemd.so.0; do
		add_elf "$sysroot" "$root" "$LIBRARIES/$name"
	done
	name=$(basename "$sysroot/$LIBRARIES"/libcapstone.so.?)
	add_elf "$sysroot" "$root" "$LIBRARIES/$name" usr/bin/perf
	ln -s aarch64-linux-gnu/ld-linux-aarch64.so.1 "$root/lib/"
}

# Real systemd, journald and dbus. Of the stock units only the targets come along, to boot quickly.
add_systemd() {
	local sysroot=$1 root=$2 units=usr/lib/systemd/system name

	add_elf "$sysroot" "$root" usr/lib/systemd/systemd{,-journald,-shutdown} \
		usr/bin/{systemctl,journalctl,busctl,dbus-daemon,dbus-send} \
		usr/bin/systemd-{analyze,cat,notify,run,sysusers,tmpfiles}
	(cd "$sysroot" && cp -a --parents "$units"/{*.target,dbus.*,systemd-journald.*} \
		"$units"/{systemd-journald-dev-log.socket,sys-kernel-tracing.mount} \
		usr/lib/sysusers.d/dbus.conf \
		usr/share/dbus-1/system.{conf,d/org.freedesktop.systemd1.conf} "$root")
	install -m 644 "$HERE/guest/board-job.service" "$root/$units/"
	mkdir -p "$root/$units/multi-user.target.wants" "$root/etc/dbus-1/system.d"
	for name in systemd-journald dbus board-job; do
		ln -s "../$name.service" "$root/$units/multi-user.target.wants/"
	done
	ln -sf multi-user.target "$root/$units/default.target"
	echo ID=board >"$root/etc/os-release"
	touch "$root/etc/machine-id"
}

# make_initramfs bare|plain|systemd KERNEL FILE
make_initramfs() {
	local flavour=$1 kernel=$2 file=$3 root=$3.root sysroot

	sysroot=$(arm64_sysroot "${CSTRACE_LIBRARY_PACKAGES[@]}" busybox-static libatomic1 \
		linux-perf systemd dbus)
	umask 022
	add_busybox "$sysroot" "$root" "$kernel"
	[[ $flavour == bare ]] || add_libraries_and_perf "$sysroot" "$root"
	[[ $flavour != systemd ]] || add_systemd "$sysroot" "$root"
	(cd "$root" && find . | cpio -o -H newc -R 0:0 --quiet) >"$file"
	rm -r "$root"
}
