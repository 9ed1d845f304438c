# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

_ebbtide() {
	# shellcheck disable=SC2034 # _init_completion sets all four.
	local cur prev words cword
	local answer typed line kept
	_init_completion -n =: || return
	# shellcheck disable=SC2162 # This is to take the backslashes off.
	read typed <<<"${cur#[\"\']}"
	mapfile -t answer < <('@PREFIX@/share/ebbtide/candidates' "${words[@]:1:cword-1}" "$typed")

	case ${answer[0]} in
	command*)
		COMP_WORDS=("${words[@]}") COMP_CWORD=$cword
		_command_offset "${answer[0]#* }"
		;;
	files)
		cur=${cur#--*=}
		_filedir
		;;
	words)
		# Readline replaces only what follows the last = or :, which is $2.
		[[ $cur == [\"\']* ]] || kept=${cur%"$2"}
		for line in "${answer[@]:1}"; do
			line=${line%%$'\t'*}
			[[ $cur == [\"\']* ]] || printf -v line %q "$line"
			COMPREPLY+=("${line#"${kept:-}"}")
		done
		[[ ${COMPREPLY[0]:-} != */ ]] || compopt -o nospace
		;;
	esac
}

complete -F _ebbtide ebbtide
