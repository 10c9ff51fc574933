# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Debian packages for this machine and for arm64. Source this file from bash.

CSTRACE_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/cstrace

# What cstrace links against, on any architecture.
# shellcheck disable=SC2034
CSTRACE_LIBRARY_PACKAGES=(libelf-dev libdw-dev libyaml-dev libinih-dev libjson-c-dev libfdt-dev
	libcapstone-dev libzstd-dev libiberty-dev libsystemd-dev)
# shellcheck disable=SC2034
CSTRACE_BUILD_PACKAGES=(gcc libc6-dev make autoconf automake libtool pkgconf libcmocka-dev)
# shellcheck disable=SC2034
CSTRACE_BOARD_PACKAGES=(qemu-system-arm device-tree-compiler cpio xz-utils binutils
	gcc-aarch64-linux-gnu libc6-dev-arm64-cross)
# shellcheck disable=SC2034
CSTRACE_TEST_PACKAGES=(
	python3-pytest python3-pytest-xdist python3-yaml ccache git
	qemu-user g++-aarch64-linux-gnu gcc-arm-linux-gnueabihf libc6-dev-armhf-cross
	libopencsd-bin libopencsd-dev linux-perf time
	debhelper build-essential bash-completion man-db jq
	lcov autofdo llvm-19 clang-19 lld-19 bolt-16
	valgrind chromium clang-14 libclang-rt-14-dev llvm-14
)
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

# arm64_apt STATE TOOL ARGUMENT...: runs apt-get or apt-cache as an empty arm64 machine would. The
# host's own package database and architectures stay as they are.
arm64_apt() {
	local state=$1 tool=$2
	shift 2

	mkdir -p "$state/lists/partial" "$state/archives/partial"
	touch "$state/status"
	"$tool" -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Acquire::Retries=3 \
		-o APT::Sandbox::User="$(id -un)" -o Dir::State::Lists="$state/lists" \
		-o Dir::State::status="$state/status" -o Dir::Cache="$state" -o Debug::NoLocking=1 \
		-o Dir::State::extended_states="$state/extended_states" "$@" </dev/null
}

# unpack_debs ROOT FILE...: unpacks packages into a root with a merged /usr. No script is run.
unpack_debs() {
	local root=$1 name file
	shift

	for name in bin sbin lib; do
		mkdir -p "$root/usr/$name"
		ln -sfn "usr/$name" "$root/$name"
	done
	for file; do
		dpkg-deb --fsys-tarfile "$file" | tar -x -C "$root" --keep-directory-symlink
	done
}

# download_for_arm64 STATE PACKAGE...: leaves them and their dependencies in STATE/archives.
download_for_arm64() {
	echo "Downloading for arm64: ${*:2}"
	arm64_apt "$1" apt-get -qq update
	arm64_apt "$1" apt-get -qq install -y --download-only --no-install-recommends "${@:2}"
}

fill_arm64_sysroot() {
	local root=${*: -1} link

	download_for_arm64 "$root/.apt" "${@:1:$#-1}"
	unpack_debs "$root" "$root"/.apt/archives/*.deb
	rm -r "$root/.apt"
	# Absolute links would lead out of the sysroot.
	find "$root" -type l -lname '/*' ! -lname '/dev/*' -print0 | while read -r -d '' link; do
		ln -sfnr "$root$(readlink "$link")" "$link"
	done
}

# arm64_sysroot PACKAGE...: prints the path of a cached folder that holds Debian's arm64 builds of
# these packages and their dependencies. Treat it as read-only.
arm64_sysroot() {
	cached "sysroot-$(digest <<<"$*")" fill_arm64_sysroot "$@"
}

# newest_arm64_kernel STATE APT-OPTION...: prints a package's name, or nothing.
newest_arm64_kernel() {
	arm64_apt "$1" apt-get "${@:2}" -qq update >&2
	arm64_apt "$1" apt-cache "${@:2}" pkgnames linux-image-6.12. |
		sed -nE '/^linux-image-6\.12\.[0-9]+\+(deb[0-9]+(\+[0-9]+)?|bpo)-arm64$/p' |
		sort -V | tail -n 1
}

# security_source STATE: prints a sources.list line for the archive beside this machine's mirror.
security_source() {
	# shellcheck disable=SC2016
	arm64_apt "$1" apt-get indextargets --format 'deb $(SITE)-security bookworm-security main' \
		'Codename: bookworm' | sed -n 1p
}

fill_arm64_kernel() {
	local root=$1 state=$1/.apt package sources=()

	package=$(newest_arm64_kernel "$state")
	# Debian 12 has this kernel only among its security updates, which debootstrap leaves out.
	if [[ -z $package ]]; then
		security_source "$state" >"$state/sources.list"
		sources=(-o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts=-)
		package=$(newest_arm64_kernel "$state" "${sources[@]}") || true
	fi
	if [[ -z $package ]]; then
		echo "apt offers no linux-image-6.12 for arm64. On Debian 12, add bookworm-security."
		return 1
	fi
	echo "Downloading for arm64: $package"
	(cd "$state" && arm64_apt "$state" apt-get "${sources[@]}" -qq download "$package")
	unpack_debs "$root" "$root"/.apt/*.deb
	rm -r "$root/.apt"
}

# arm64_kernel: prints the path of a cached folder that holds Debian's newest arm64 Linux 6.12, with
# boot/vmlinuz-*, lib/modules/* and the device trees in usr/lib/linux-image-*.
arm64_kernel() {
	cached linux-6.12 fill_arm64_kernel
}
