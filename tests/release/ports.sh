# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The builds that show the code to be portable: a 32-bit one, and one on musl. Each function exports
# what its build needs, so call it in a subshell. Source this file from ./run.

# use_cross_compiler TRIPLET SYSROOT [FLAG...]
use_cross_compiler() {
	local libraries=$2/usr/lib/$1

	export CC="$1-gcc --sysroot=$2 ${*:3}" LDFLAGS=-Wl,-rpath-link,$libraries
	export PKG_CONFIG_PATH='' PKG_CONFIG_SYSROOT_DIR=$2
	export PKG_CONFIG_LIBDIR=$libraries/pkgconfig:$2/usr/share/pkgconfig
	CONFIGURE_OPTIONS+=("--host=$1")
}

armhf_sysroot() {
	sysroot_for armhf "${CSTRACE_LIBRARY_PACKAGES[@]}" libcmocka-dev libllvm19
}

use_armhf() {
	local sysroot

	install_packages gcc-arm-linux-gnueabihf libc6-dev-armhf-cross
	sysroot=$(armhf_sysroot)
	use_cross_compiler arm-linux-gnueabihf "$sysroot"
	# QEMU's -L would find the loader too, but would give a program the sysroot when it opens "/".
	LDFLAGS+=" -Wl,--dynamic-linker=$sysroot/lib/ld-linux-armhf.so.3"
}

# fill_argp ROOT: Debian lacks argp-standalone, so this builds the same code from gnulib.
fill_argp() {
	local root=$1 work=$1/argp

	install_packages gnulib
	gnulib-tool --create-testdir --without-tests --dir="$work" argp >/dev/null
	(cd "$work" && ./configure -q --host=aarch64-linux-musl CFLAGS='-O1 -w' \
		"CC=aarch64-linux-gnu-gcc -specs=$root/specs" && make -s -j"$(nproc)") >/dev/null
	cp "$work/gllib/libgnu.a" "$root/usr/lib/aarch64-linux-musl/libargp.a"
	{
		# gnulib's header expects these from a config.h.
		printf '#define %s\n' _GL_CONFIG_H_INCLUDED _GL_INLINE_HEADER_{BEGIN,END} \
			'_GL_ATTRIBUTE_FORMAT(how) __attribute__((format how))' \
			'_GL_ATTRIBUTE_SPEC_PRINTF_SYSTEM printf' '_GL_INLINE inline'
		cat "$work/gllib/argp.h"
	} >"$root/usr/include/aarch64-linux-musl/argp.h"
	rm -r "$work"
}

# write_specs ROOT HOME: tells gcc to use the musl that is in HOME.
write_specs() {
	sed "s| /usr/| $2/usr/|g; s|-L/usr/|-L$2/usr/|" \
		"$1/usr/lib/aarch64-linux-musl/musl-gcc.specs" >"$1/specs"
}

# fill_musl_sysroot ROOT: Debian's root for arm64, with no header or library of glibc left in it.
fill_musl_sysroot() {
	local root=$1 package

	fill_sysroot arm64 musl-dev "${CSTRACE_LIBRARY_PACKAGES[@]}" "$root"
	empty_apt arm64 "$root/.apt" apt-get -qq update
	(cd "$root/.apt" && empty_apt arm64 "$root/.apt" apt-get -qq download libc6-dev)
	for package in "$root"/.apt/*.deb; do
		dpkg-deb --fsys-tarfile "$package" | tar -t | grep -v '/$' | (cd "$root" && xargs rm -f)
	done
	write_specs "$root" "$root"
	fill_argp "$root"
	aarch64-linux-gnu-gcc -specs="$root/specs" -c -o "$root/.apt/glibc-calls.o" \
		"$TOP/tests/release/glibc-calls.c"
	aarch64-linux-gnu-ar rs "$root/usr/lib/aarch64-linux-musl/libc.a" "$root/.apt/glibc-calls.o"
	write_specs "$root" "${root%.partial}"
	rm -r "$root/.apt"
}

use_musl() {
	local sysroot

	install_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross
	sysroot=$(cached "musl-$(cat /etc/os-release "$TOP"/tests/release/{ports.sh,glibc-calls.c} \
		<(echo "${CSTRACE_LIBRARY_PACKAGES[*]}") | digest)" fill_musl_sysroot)
	use_cross_compiler aarch64-linux-gnu "$sysroot" "-specs=$sysroot/specs" \
		-idirafter"$sysroot"/usr/include{,/aarch64-linux-gnu}
	export LDFLAGS="-static -L$sysroot/usr/lib/aarch64-linux-gnu"
	CONFIGURE_OPTIONS+=(--disable-service --disable-analysis)
}
