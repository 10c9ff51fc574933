# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Bash completion for cstrace and cstraced. It asks the program itself, so it fits any build.

# _cstrace_help COMMAND...: its help and its complaints, with no wrapped lines.
_cstrace_help() {
	ARGP_HELP_FMT=rmargin=1000 "$@" --help 2>&1
}

# The names in a help text's indented lists: commands, actions or formats.
_cstrace_names() {
	_cstrace_help "$@" | sed -n '/^Example/q; s/^  \([a-z][a-z-]*\) .*/\1/p'
}

_cstrace_options() {
	_cstrace_help "$@" | sed -n 's/^ \{1,6\}\(-., \)\{0,1\}\(--[a-z-]*=\{0,1\}\).*/\2/p'
}

# _cstrace_choices OPTION COMMAND...: an option that has choices lists them when it refuses one.
# With any other, the --help that follows ends the command.
_cstrace_choices() {
	_cstrace_help "${@:2}" "$1=?" |
		sed -n "s/,\| or\b//g; s/.*; choose from: //p; s/.*'?' is not \([a-z]\{3,\} \)/\1/p"
}

_cstrace_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
	[[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace
}

_cstrace() {
	local cur prev words cword split command offers index

	_init_completion -s || return
	command=("${words[0]/#\~\//$HOME/}")
	if [[ ${words[0]} != *cstraced ]]; then
		if ((cword == 1)) || [[ ${words[1]} == help ]]; then
			_cstrace_offer "$(_cstrace_names "${command[@]}") --help --version"
			return
		fi
		command+=("${words[1]}")
	fi
	for ((index = 2; index < cword; index++)); do
		if [[ ${words[1]} == record && ${words[index]} == -- ]]; then
			_command_offset "$(_cstrace_traced_command_offset)"
			return
		fi
	done

	if [[ $prev == --* ]] && _cstrace_options "${command[@]}" | grep -qxe "$prev="; then
		offers=$(_cstrace_choices "$prev" "${command[@]}")
	elif [[ $cur == -* && $split == false ]]; then
		offers=$(_cstrace_options "${command[@]}")
	elif [[ $prev == ctl ]]; then
		offers=$(_cstrace_names "${command[@]}")
	fi
	if [[ ${offers-} ]]; then
		_cstrace_offer "$offers"
	else
		_filedir
	fi
}

# COMP_WORDS is also split at each '=', so it has an index of its own.
_cstrace_traced_command_offset() {
	local index=2

	until [[ ${COMP_WORDS[index++]} == -- ]]; do :; done
	echo "$index"
}

complete -F _cstrace cstrace cstraced
