# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The Debian packages that this machine needs, and the cache. Source this file from bash.

CSTRACE_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/cstrace

# What cstrace links against, on any architecture.
# shellcheck disable=SC2034
CSTRACE_LIBRARY_PACKAGES=(libelf-dev libdw-dev libyaml-dev libjson-c-dev libfdt-dev libzstd-dev
	libiberty-dev libsystemd-dev)
# shellcheck disable=SC2034
CSTRACE_BUILD_PACKAGES=(gcc libc6-dev make autoconf automake libtool pkgconf libcmocka-dev libllvm19)
# shellcheck disable=SC2034
CSTRACE_BOARD_PACKAGES=(device-tree-compiler python3-libfdt cpio xz-utils binutils
	gcc-aarch64-linux-gnu libc6-dev-arm64-cross)
# shellcheck disable=SC2034
CSTRACE_TEST_PACKAGES=(
	python3-pytest python3-pytest-xdist python3-yaml ccache git
	qemu-user g++-aarch64-linux-gnu gcc-arm-linux-gnueabihf libc6-dev-armhf-cross
	libopencsd-bin libopencsd-dev linux-perf time
	debhelper build-essential bash-completion man-db jq xxd
	lcov autofdo llvm-19 clang-19 lld-19 bolt-19
	gdb gdb-multiarch valgrind chromium libdebuginfod1 libclang-rt-19-dev
)
# From Debian 13 on, gold is no longer part of binutils.
grep -qx 'VERSION_ID="12"' /etc/os-release ||
	CSTRACE_TEST_PACKAGES+=(binutils-gold-aarch64-linux-gnu)
# Other builds of Node.js bring their own npm, and conflict with Debian's.
command -v npm >/dev/null || CSTRACE_TEST_PACKAGES+=(npm)

# install_packages PACKAGE...: installs those that are missing, as root or through sudo.
install_packages() {
	local installed package missing=() sudo=()

	installed=$(dpkg-query -W -f ' ${Package}=${db:Status-Status} ' "$@" 2>/dev/null) || true
	for package; do
		[[ $installed == *" $package=installed "* ]] || missing+=("$package")
	done
	((${#missing[@]})) || return 0
	if ((EUID)); then
		if ! command -v sudo >/dev/null; then
			echo "There is no sudo here. As root, run: apt-get install ${missing[*]}" >&2
			return 1
		fi
		sudo=(sudo --preserve-env=http_proxy --preserve-env=https_proxy)
	fi
	echo "Installing ${missing[*]}" >&2
	local apt=("${sudo[@]}" env DEBIAN_FRONTEND=noninteractive
		apt-get -qq -o DPkg::Lock::Timeout=300 -o Acquire::Retries=3)
	"${apt[@]}" update >&2 </dev/null &&
		"${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2 </dev/null
}

# digest: a short name for the bytes on standard input.
digest() {
	sha256sum | cut -c1-12
}

# cached NAME COMMAND...: prints the path of the cache's folder NAME. If that is not there yet,
# `COMMAND... FOLDER` fills it, under a lock, and it appears whole or not at all.
cached() {
	local folder=$CSTRACE_CACHE/$1
	shift

	if [[ ! -d $folder ]]; then
		mkdir -p "$CSTRACE_CACHE"
		(
			set -e
			shopt -s inherit_errexit
			flock 9
			[[ ! -d $folder ]] || exit 0
			rm -rf "$folder.partial"
			mkdir "$folder.partial"
			"$@" "$folder.partial" >&2 9>&-
			mv "$folder.partial" "$folder"
		) 9>"$folder.lock"
		# Testing the subshell itself would switch off its `set -e`.
		[[ -d $folder ]] || return 1
	fi
	echo "$folder"
}

# shellcheck source=tests/archive.sh
. "${BASH_SOURCE[0]%/*}/archive.sh"
