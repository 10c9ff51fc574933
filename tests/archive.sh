# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Unpacks packages of any Debian suite and architecture into the cache. The host's own package
# database stays as it is. tests/packages.sh sources this file.

# empty_apt ARCH STATE TOOL ARGUMENT...: runs apt-get or apt-cache as an empty machine would. It
# uses the host's sources, unless use_suites has given STATE its own.
empty_apt() {
	local architecture=$1 state=$2 tool=$3 sources=()
	shift 3

	mkdir -p "$state/lists/partial" "$state/archives/partial"
	touch "$state/status"
	[[ ! -f $state/sources.list ]] ||
		sources=(-o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts=-)
	"$tool" -o APT::Architecture="$architecture" -o APT::Architectures="$architecture" \
		-o Acquire::Retries=3 -o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=1 \
		-o Dir::State::Lists="$state/lists" -o Dir::State::status="$state/status" \
		-o Dir::Cache="$state" -o Dir::State::extended_states="$state/extended_states" \
		"${sources[@]}" "$@" </dev/null
}

# use_suites ARCH STATE SUITE...: points STATE at these suites, on the mirror that the host uses.
use_suites() {
	local architecture=$1 state=$2 mirror suite

	rm -f "$state/sources.list"
	empty_apt "$architecture" "$state" apt-get -qq update
	# shellcheck disable=SC2016
	mirror=$(empty_apt "$architecture" "$state" apt-get indextargets --format '$(SITE)' \
		'Label: Debian' | sed -n 1p)
	if [[ -z $mirror ]]; then
		echo "apt has no Debian mirror among its sources. Run this on Debian 12 or 13." >&2
		return 1
	fi
	for suite in "${@:3}"; do
		case $suite in
		*-security) echo "deb $mirror-security $suite main" ;;
		*) echo "deb $mirror $suite main" ;;
		esac
	done >"$state/sources.list"
	empty_apt "$architecture" "$state" apt-get -qq update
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

# unpack_packages ARCH STATE ROOT PACKAGE...: unpacks just these, without their dependencies.
unpack_packages() {
	echo "Downloading for $1: ${*:4}"
	(cd "$2" && empty_apt "$1" "$2" apt-get -qq download "${@:4}")
	unpack_debs "$3" "$2"/*.deb
	rm "$2"/*.deb
}

# download_for ARCH STATE PACKAGE...: leaves them and their dependencies in STATE/archives.
download_for() {
	echo "Downloading for $1: ${*:3}"
	empty_apt "$1" "$2" apt-get -qq update
	empty_apt "$1" "$2" apt-get -qq install -y --download-only --no-install-recommends "${@:3}"
}

download_for_arm64() {
	download_for arm64 "$@"
}

# fill_sysroot ARCH PACKAGE... ROOT
fill_sysroot() {
	local root=${*: -1} link

	download_for "$1" "$root/.apt" "${@:2:$#-2}"
	unpack_debs "$root" "$root"/.apt/archives/*.deb
	rm -r "$root/.apt"
	# Absolute links would lead out of the sysroot.
	find "$root" -type l -lname '/*' ! -lname '/dev/*' -print0 | while read -r -d '' link; do
		ln -sfnr "$root$(readlink "$link")" "$link"
	done
}

# sysroot_for ARCH PACKAGE...: prints the path of a cached folder that holds these packages and
# their dependencies. They are of the host's release, as its cross compilers are. Treat it as
# read-only.
sysroot_for() {
	cached "sysroot-$({ grep ^VERSION_ID= /etc/os-release && echo "$*"; } | digest)" \
		fill_sysroot "$@"
}

arm64_sysroot() {
	sysroot_for arm64 "$@"
}

# shellcheck source=tests/board/lib/kernel.sh
. "${BASH_SOURCE[0]%/*}/board/lib/kernel.sh"
