# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Debian 12's QEMU 7.2, whatever the host's release. The board's plugin depends on its internals,
# and Debian 13's qemu-user takes no plugin at all.

# fill_qemu PACKAGE PROGRAM... FOLDER
fill_qemu() {
	local folder=${*: -1} package=$1 host name libraries
	local root=$folder/.root state=$folder/.apt

	host=$(dpkg --print-architecture)
	use_suites "$host" "$state" bookworm bookworm-security
	download_for "$host" "$state" "$package"
	# The C library stays the host's, because the plugin is linked against that.
	rm "$state"/archives/libc6_*.deb
	unpack_debs "$root" "$state"/archives/{lib*,zlib*,"$package"_*}.deb
	for name in "${@:2:$#-2}"; do
		mv "$root/usr/bin/$name" "$folder"
	done
	libraries=$root/usr/lib/$(gcc -dumpmachine)
	mkdir "$folder/lib"
	for name in $(LD_LIBRARY_PATH=$libraries ldd "$folder/$2" | cut -d' ' -f1); do
		[[ ! -e $libraries/$name ]] || cp "$libraries/$name" "$folder/lib/"
	done
	rm -r "$root" "$state"
}

# use_qemu: sets the array QEMU to the command that runs it.
use_qemu() {
	local folder

	folder=$(cached qemu-7.2 fill_qemu qemu-system-arm qemu-system-aarch64)
	# shellcheck disable=SC2034
	QEMU=(env "LD_LIBRARY_PATH=$folder/lib" "$folder/qemu-system-aarch64")
}

# qemu_user: prints the path of a cached folder with qemu-aarch64, qemu-arm and their lib/.
qemu_user() {
	cached qemu-user-7.2 fill_qemu qemu-user qemu-aarch64 qemu-arm
}
