# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Debian packages and the small build. Source this file from ./run.

# shellcheck source=tests/board/lib/cross.sh
. "$TOP/tests/board/lib/cross.sh"

# quietly LOG COMMAND...: runs a step of a build, and shows its output only if it fails.
quietly() {
	CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1 CONFIG_SHELL=/bin/sh \
		"${@:2}" >"$1" 2>&1 </dev/null || { tail -n 40 "$1" >&2 && return 1; }
}

# Lists the package that provides each arm64 library, which the host's dpkg cannot tell.
fill_arm64_shlibs() {
	local folder=$1 file

	download_for_arm64 "$folder/.apt" "${CSTRACE_LIBRARY_PACKAGES[@]}"
	for file in "$folder"/.apt/archives/*.deb; do
		dpkg-deb --info "$file" shlibs 2>/dev/null || true
	done >"$folder/shlibs"
	rm -r "$folder/.apt"
}

# Readies the source tree in the current folder for dpkg-buildpackage to cross-build.
prepare_arm64_debs() {
	local sysroot shlibs

	install_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross
	sysroot=$(arm64_sysroot "${CSTRACE_LIBRARY_PACKAGES[@]}")
	shlibs=$(cached "shlibs-${sysroot##*-}" fill_arm64_shlibs)
	use_arm64_toolchain "$sysroot"
	export DEB_LDFLAGS_APPEND=$LDFLAGS SYSROOT=$sysroot
	unset CPPFLAGS LDFLAGS
	cp "$shlibs/shlibs" debian/shlibs.local
}

# build_debs [ARCH [DIR]]: builds from the files that the tarball would hold.
build_debs() {
	local native architecture folder options=(--no-sign --no-pre-clean)

	native=$(dpkg --print-architecture)
	architecture=${1:-$native} folder=$(realpath -m -- "${2:-$TOP/build/deb}")
	if [[ $architecture != "$native" && $architecture != arm64 ]]; then
		echo "Packages can be built for $native or arm64, not for '$architecture'." >&2
		return 2
	fi
	install_packages debhelper build-essential
	mkdir -p "$folder"
	build host distdir "distdir=$folder/cstrace-$architecture"
	echo "Building packages for $architecture" >&2
	(
		cd "$folder/cstrace-$architecture" || exit
		# debhelper gives the build a home of its own, and with it an empty cache.
		export CCACHE_DIR=${CCACHE_DIR:-${CSTRACE_CACHE%/*}/ccache}
		export DEB_BUILD_OPTIONS="nocheck terse ${DEB_BUILD_OPTIONS:-}"
		if [[ $architecture == "$native" ]]; then
			! command -v ccache >/dev/null || export CC="ccache gcc"
			options+=(--build=binary)
		else
			prepare_arm64_debs
			options+=(--build=any --host-arch=arm64 --no-check-builddeps)
		fi
		quietly "../$architecture.log" dpkg-buildpackage "${options[@]}"
		sed -n "s/^\([^ ]*\.deb\) .*/\1/p" debian/files | while read -r name; do
			echo "$folder/$name"
		done
	)
	rm -r "$folder/cstrace-$architecture"
}

# build_small [DIR]: CFLAGS replaces the default of -O2.
fetch_older_libelf() {
	use_suites arm64 "$1/.apt" bookworm
	unpack_packages arm64 "$1/.apt" "$1" libelf-dev
	rm -r "$1/.apt"
}

build_small() {
	local folder sysroot flags='-static -s' libraries=usr/lib/aarch64-linux-gnu

	folder=$(realpath -m -- "${1:-$TOP/build/small}")
	(configure host)
	install_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross
	sysroot=$(arm64_sysroot "${CSTRACE_LIBRARY_PACKAGES[@]}")
	# The static library of elfutils 0.192, which Debian 13 has, lacks some of its own functions.
	[[ ! -e $sysroot/$libraries/libelf-0.192.so ]] ||
		flags+=" -L$(cached libelf-bookworm fetch_older_libelf)/$libraries"
	mkdir -p "$folder"
	echo "Building a static cstrace for arm64" >&2
	(
		cd "$folder" || exit
		use_arm64_toolchain "$sysroot"
		[[ -f Makefile ]] || quietly log /bin/sh "$TOP/configure" --host=aarch64-linux-gnu \
			--disable-service --disable-analysis "LDFLAGS=$flags" "CFLAGS=${CFLAGS:--O2}"
		quietly log make -s -j"$(nproc)" cstrace
	)
	echo "$folder/cstrace"
}
