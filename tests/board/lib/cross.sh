# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Builds this checkout for arm64, in build/arm64.

# use_arm64_toolchain SYSROOT: exports what a cross build needs. Call it in a subshell.
use_arm64_toolchain() {
	local sysroot=$1 libraries=$1/usr/lib/aarch64-linux-gnu

	export CC="aarch64-linux-gnu-gcc --sysroot=$sysroot" CPPFLAGS='' LIBS=''
	! command -v ccache >/dev/null || CC="ccache $CC"
	export LDFLAGS=-Wl,-rpath-link,$libraries PKG_CONFIG_PATH='' PKG_CONFIG_SYSROOT_DIR=$sysroot
	export PKG_CONFIG_LIBDIR=$libraries/pkgconfig:$sysroot/usr/share/pkgconfig
}

configure_for_arm64() {
	local sysroot=$1 werror=no

	[[ -z ${CI:-} ]] || werror=yes
	local options=(--host=aarch64-linux-gnu --prefix=/usr --sysconfdir=/etc --localstatedir=/var
		"--enable-werror=$werror" "--with-sysroot=$sysroot"
		"CC=$CC" "CFLAGS=-O2 -g" CPPFLAGS= LIBS= "LDFLAGS=$LDFLAGS" PKG_CONFIG_PATH=
		"PKG_CONFIG_LIBDIR=$PKG_CONFIG_LIBDIR")

	if [[ -f Makefile && -f options && $(<options) == "${options[*]}" ]]; then
		return
	fi
	if [[ ! -x $TOP/configure ]]; then
		mkdir -p "$TOP/build-aux/m4"
		autoreconf -i "$TOP"
	fi
	CONFIG_SHELL=/bin/sh /bin/sh ../../configure -q "${options[@]}"
	[[ ! -f options ]] || make -s clean
	echo "${options[*]}" >options
}

# install_cross_build ROOT: brings the build up to date, and installs it under ROOT.
install_cross_build() {
	local root=$1 build=$TOP/build/arm64 sysroot

	sysroot=$(arm64_sysroot "${CSTRACE_LIBRARY_PACKAGES[@]}")
	mkdir -p "$build"
	(
		cd "$build" || exit
		flock 9
		trap '(($? == 0)) || { cat make.log; echo "board: the arm64 build failed"; } >&2' EXIT
		unset MAKEFLAGS MAKELEVEL
		use_arm64_toolchain "$sysroot"
		export CCACHE_BASEDIR=$TOP CCACHE_NOHASHDIR=1
		[[ -f Makefile ]] || echo "Building cstrace for arm64" >&2
		{
			configure_for_arm64 "$sysroot"
			make -s -j"$(nproc)" install DESTDIR="$root"
		} >make.log 2>&1 </dev/null
	) 9>"$build/lock"
	rm -rf "$root"/usr/{include,share/man,share/doc}
}
