# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The linters. Source this file from bash, with TOP set and build/host configured.

is_shell_script() {
	[[ $1 == *.sh || $1 == *.bash ]] || head -c 20 "$1" | grep -qaE '^#!.*sh$'
}

is_python() {
	[[ $1 == *.py ]] || head -c 30 "$1" | grep -qaE '^#!.*python3?$'
}

# lint_python FILE...: what is not a test must also be typed.
lint_python() {
	local file checked=() typed=() failed=0

	for file; do
		grep -qxF "$file" tests/lint-exempt.txt || checked+=("$file")
		[[ $file == tests/* ]] || typed+=("$file")
	done
	((!${#checked[@]})) || /usr/bin/python3 -m flake8 "${checked[@]}" || failed=1
	((!${#typed[@]})) || MYPYPATH=python /usr/bin/python3 -m mypy --strict --no-error-summary \
		--cache-dir=build/mypy "${typed[@]}" || failed=1
	return "$failed"
}

# tidy FILE: programs that the tests trace are for arm64, and the rest for this machine.
tidy() {
	local flags=(-D_GNU_SOURCE -I. -Idecoder/include -DSYSCONFDIR='"/etc"' -DLOCALSTATEDIR='"/var"')
	local output

	# A tenth of the analyser's usual budget for each function, which otherwise takes minutes.
	flags+=(-Xclang -analyzer-config -Xclang max-nodes=20000)
	[[ $1 == *.cc ]] || flags+=(-std=gnu11)
	if [[ $1 == tests/*/programs/* ]]; then
		flags+=(--target=aarch64-linux-gnu)
	else
		# shellcheck disable=SC2206
		flags+=(-include build/host/config.h $LIBRARY_FLAGS)
	fi
	output=$(clang-tidy --quiet "$1" -- "${flags[@]}" 2>&1) || { echo "$output" && return 1; }
}

# lint [FILE...]: checks those files, or else every one that git tracks.
lint() {
	local files=("$@") code=() sources=() scripts=() python=() file failed=0

	install_packages git clang-format clang-tidy shellcheck flake8 mypy libopencsd-dev \
		g++-aarch64-linux-gnu
	cd "$TOP" || return
	((${#files[@]})) || mapfile -t files < <(git ls-files)
	for file in "${files[@]}"; do
		case $file in
		*.c | *.cc) code+=("$file") sources+=("$file") ;;
		*.h) code+=("$file") ;;
		*)
			! is_shell_script "$file" || scripts+=("$file")
			! is_python "$file" || python+=("$file")
			;;
		esac
	done
	LIBRARY_FLAGS=$(pkg-config --cflags json-c)
	export LIBRARY_FLAGS
	export -f tidy
	((!${#code[@]})) || clang-format --dry-run --Werror "${code[@]}" || failed=1
	((!${#scripts[@]})) || shellcheck -x "${scripts[@]}" || failed=1
	lint_python "${python[@]}" || failed=1
	# shellcheck disable=SC2016
	((!${#sources[@]})) || printf '%s\0' "${sources[@]}" |
		xargs -0 -n 1 -P "$(nproc)" bash -c 'tidy "$0"' || failed=1
	return "$failed"
}
