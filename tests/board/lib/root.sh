# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Assembles the board's root file system from Debian's arm64 packages.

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

# add_module KERNEL ROOT NAME: has the board load it, after those that it needs. A module that this
# kernel has built in, or lacks, is left out.
add_module() {
	local kernel=$1 root=$2 copy=$2/lib/modules/$3.ko file name

	[[ ! -e $copy ]] || return 0
	file=$(find "$kernel/lib/modules/" -name "$3.ko" -o -name "$3.ko.xz")
	[[ $file ]] || return 0
	xz -dcf "$file" >"$copy"
	for name in $(sed -zn 's/^depends=//p' "$copy" | tr ',\0' '  '); do
		add_module "$kernel" "$root" "$name"
	done
	echo "$3" >>"$root/etc/modules"
}

# Prints the modules for the shared folders, and for the devices in the file `hardware`.
needed_modules() {
	echo virtio_mmio 9pnet_virtio 9p coresight{,-funnel,-replicator,-tmc,-tpiu,-etm4x}
	sed -nE 's/^ete .*/coresight-trbe/p; s/^etb .*/coresight-etb10/p
		s/^(stm|cti) .*/coresight-\1/p' hardware
}

add_busybox() {
	local sysroot=$1 root=$2 kernel=$3 name

	unpack_debs "$root"
	mkdir -p "$root"/{dev,etc,home/user,host,proc,root,run,sys,tmp,var/lib,var/log,var/tmp}
	chmod 1777 "$root/var/tmp"
	ln -s ../run "$root/var/run"
	install "$sysroot/usr/bin/busybox" "$root/bin/"
	install "$HERE/guest/init" "$root/"
	install "$HERE"/guest/{board-job,take-log} "$root/bin/"
	install -m 644 "$HERE"/guest/{passwd,group} "$root/etc/"
	mkdir "$root/lib/modules"
	for name in $(needed_modules); do
		add_module "$kernel" "$root" "$name"
	done
}

# Adds what programs built by the cross compilers need, and all that cstrace can link against.
add_libraries_and_perf() {
	local sysroot=$1 root=$2 linkable name

	linkable=$(arm64_sysroot "${CSTRACE_LIBRARY_PACKAGES[@]}")
	for name in lib{c,m,stdc++}.so.6 libdl.so.2 libpthread.so.0 lib{rt,gcc_s,atomic}.so.1 $(
		find "$linkable/$LIBRARIES" -maxdepth 1 -name '*.so' -type l -exec readelf -d {} + |
			sed -n 's/.*(SONAME).*\[\(.*\)\]/\1/p'
	); do
		add_elf "$sysroot" "$root" "$LIBRARIES/$name"
	done
	add_elf "$sysroot" "$root" usr/bin/perf
	ln -s aarch64-linux-gnu/ld-linux-aarch64.so.1 "$root/lib/"
}

# Real systemd, journald and dbus. Of the stock units only the targets come along, to boot quickly.
add_systemd() {
	local sysroot=$1 root=$2 units=usr/lib/systemd/system name

	add_elf "$sysroot" "$root" usr/lib/systemd/systemd{,-journald,-shutdown} \
		usr/bin/{systemctl,journalctl,busctl,dbus-daemon,dbus-send} \
		usr/bin/systemd-{analyze,cat,notify,run,sysusers,tmpfiles}
	# From version 255, systemd starts each service through this program.
	[[ ! -e $sysroot/usr/lib/systemd/systemd-executor ]] ||
		add_elf "$sysroot" "$root" usr/lib/systemd/systemd-executor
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
