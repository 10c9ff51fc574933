# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Debian 12's QEMU 7.2, whatever the host's release: the plugin depends on its internals.

fill_qemu() {
	local folder=$1 root=$1/.root state=$1/.apt host name libraries

	host=$(dpkg --print-architecture)
	use_suites "$host" "$state" bookworm bookworm-security
	download_for "$host" "$state" qemu-system-arm
	# The C library stays the host's, because the plugin is linked against that.
	rm "$state"/archives/libc6_*.deb
	unpack_debs "$root" "$state"/archives/{lib*,zlib*,qemu-system-arm_*}.deb
	mv "$root/usr/bin/qemu-system-aarch64" "$folder"
	libraries=$root/usr/lib/$(gcc -dumpmachine)
	mkdir "$folder/lib"
	for name in $(LD_LIBRARY_PATH=$libraries ldd "$folder/qemu-system-aarch64" | cut -d' ' -f1); do
		[[ ! -e $libraries/$name ]] || cp "$libraries/$name" "$folder/lib/"
	done
	rm -r "$root" "$state"
}

# use_qemu: sets the array QEMU to the command that runs it.
use_qemu() {
	local folder

	folder=$(cached qemu-7.2 fill_qemu)
	# shellcheck disable=SC2034
	QEMU=(env "LD_LIBRARY_PATH=$folder/lib" "$folder/qemu-system-aarch64")
}
