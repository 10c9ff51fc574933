# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Debian's arm64 kernels. Where a package lacks CoreSight drivers, they are built as modules from
# the source of the same version, so the kernel itself is always Debian's own binary.

# newest_kernel STATE SERIES: prints a release, such as 6.1.0-50-arm64.
newest_kernel() {
	local series=${2/latest/}

	empty_apt arm64 "$1" apt-cache pkgnames "linux-image-${series:+$series.}" |
		sed -nE 's/^linux-image-([0-9.]+(-[0-9]+|\+deb[0-9]+(\+[0-9]+)?)-arm64)$/\1/p' |
		sort -V | tail -n 1
}

# unpack_kernel STATE RELEASE ROOT: newer releases come as two packages, with nothing in /boot.
unpack_kernel() {
	local state=$1 release=$2 root=$3

	if ! empty_apt arm64 "$state" apt-cache show "linux-binary-$release" &>/dev/null; then
		unpack_packages arm64 "$state" "$root" "linux-image-$release"
		return
	fi
	unpack_packages arm64 "$state" "$root" linux-{base,binary,modules}-"$release"
	mkdir -p "$root/boot"
	ln -sfr "$root/lib/modules/$release/vmlinuz" "$root/boot/vmlinuz-$release"
}

# build_drivers STATE SERIES RELEASE ROOT SUITE...
build_drivers() {
	local state=$1 series=$2 release=$3 root=$4 work=$1/build host version headers option
	local options=() defines='' folder=drivers/hwtracing/coresight

	version=$(empty_apt arm64 "$state" apt-cache show "linux-headers-$release" |
		sed -n '/^Version: /{s///p;q}')
	unpack_packages arm64 "$state" "$work" "linux-source-$series=$version" \
		linux-headers-{"$release","${release%-arm64}-common"}
	host=$(dpkg --print-architecture)
	use_suites "$host" "$state" "${@:5}"
	unpack_packages "$host" "$state" "$work" "linux-kbuild-$series=$version"
	echo "Building the CoreSight drivers of Linux $version"
	tar -x -f "$work/usr/src/linux-source-$series.tar.xz" -C "$work" --strip-components=1 \
		"linux-source-$series/$folder"
	for option in CORESIGHT CORESIGHT_{LINKS_AND_SINKS,LINK_AND_SINK_TMC,SOURCE_ETM4X,CTI,TRBE} \
		CORESIGHT_SINK_{TPIU,ETBV10}; do
		options+=("CONFIG_$option=m") defines+=" -DCONFIG_${option}_MODULE=1"
	done
	headers=$work/usr/src/linux-headers-$release
	# The packages expect to be installed in /usr/src.
	sed -i "s|/usr/src/|$work&|" "$headers/Makefile"
	make -s -j"$(nproc)" -C "$headers" M="$work/$folder" ARCH=arm64 "${options[@]}" \
		CROSS_COMPILE=aarch64-linux-gnu- CC=aarch64-linux-gnu-gcc KCFLAGS="$defines -w -g0" \
		CONFIG_DEBUG_INFO_BTF_MODULES= modules
	rm -rf "$root/lib/modules/$release/kernel/$folder"
	install -D -m 644 -t "$root/lib/modules/$release/kernel/$folder" "$work/$folder"/*.ko
}

# fill_kernel SERIES ROOT
fill_kernel() {
	local series=$1 root=$2 state=$2/.apt suites release

	case $series in
	5.10) suites=(bullseye) ;;
	6.1 | 6.12) suites=(bookworm bookworm-security) ;;
	latest) suites=(trixie-backports) ;;
	esac
	use_suites arm64 "$state" "${suites[@]}"
	release=$(newest_kernel "$state" "$series")
	if [[ -z $release ]]; then
		echo "apt offers no linux-image-$series for arm64 in ${suites[*]}."
		return 1
	fi
	unpack_kernel "$state" "$release" "$root"
	[[ $(find "$root/lib/modules/" -name 'coresight-tmc.ko*') ]] ||
		build_drivers "$state" "$series" "$release" "$root" "${suites[@]}"
	rm -r "$state"
}

# arm64_kernel [5.10|6.1|6.12|latest]: prints the path of a cached folder that holds the newest
# kernel of that series, with boot/vmlinuz-*, lib/modules/* and its device trees.
arm64_kernel() {
	cached "linux-${1:-6.12}" fill_kernel "${1:-6.12}"
}
