#!/bin/bash
# candidates WORD...: completes the last of the words that follow `ebbtide`, for every shell.
# The first line of the answer is one of:
#   words      whole words follow, one a line, some with a tab and a description
#   files      it is a file path, perhaps after --option=
#   command N  the command that `run` is to start begins at the Nth word
set -u
shopt -s nullglob

table=$(dirname "$0")/help.tsv
skipped=0
while [[ $# -gt 1 && $1 =~ ^(-v|--verbose|-h|--help|--help-all|help)$ ]]; do
	shift
	((++skipped))
done
words=("$@")
verb=${1:-}
typed=${words[-1]}
lead=
under=

# Passes on the lines that begin with what is typed.
offer() {
	local line
	echo words
	while IFS= read -r line; do
		[[ $lead$line != "$typed"* ]] || printf '%s\n' "$lead$line"
	done
}

verbs() {
	awk -F '\t' '$1 == "verb" { print $2 "\t" $4 }' "$table"
}

operands_of_verb() {
	awk -F '\t' -v verb="$verb" '$1 == "verb" && $2 == verb { print $3 }' "$table" | tr -d '[].'
}

options_of_verb() {
	awk -F '\t' -v verb="$verb" '$1 == "option" && $2 == verb { print $3 "\t" $5 }' "$table"
}

value_of_option() {
	awk -F '\t' -v verb="$verb" -v name="$option" \
		'$1 == "option" && $2 == verb && $3 == name { print $4 }' "$table"
}

signals() {
	local spelling=
	[[ $1 != SIG* ]] || spelling=SIG
	compgen -A signal | sed -n "/JUNK/d; s/^SIG/$spelling/p"
}

# What to put before that cgroup's name to get a file path.
cgroup_base() {
	local mount
	mount=$(awk '$3 == "cgroup2" { print $2; exit }' /proc/self/mounts)
	[[ $1 == "$mount"/* ]] || echo "$mount/"
}

cgroups() {
	local base path
	base=$(cgroup_base "$1")
	for path in "$base${1:-/}"*/; do
		printf '%s\n' "${path#"$base"}"
	done
}

# From the cgroups, since only a unit that has one can be drained.
units() {
	find "$(cgroup_base "$under")$under" -type d \( -name '*.service' -o -name '*.scope' \) \
		-printf '%f\n' 2>/dev/null | sort -u
}

pids() {
	local path name
	for path in /proc/[0-9]*; do
		read -r name 2>/dev/null <"$path/comm" && printf '%s\t%s\n' "${path#/proc/}" "$name"
	done
}

profiles() {
	[ $# = 0 ] || printf '%s\n' "$@"
	awk -F '\t' '$1 == "profile" { print $2 "\t" $3 }' "$table"
	find /etc/ebbtide/profiles -maxdepth 1 -name '*.yaml' -printf '%f\n' 2>/dev/null | sed 's/\.yaml$//'
}

# choices FORM TEXT, where the form is a|b, KEY=a|b or [KEY=]a|b.
choices() {
	local key=${2%"${2##*=}"} list choice
	[[ $key || $1 != *=[a-z]* ]] || return
	IFS='|' read -ra list <<<"${1##*[]=]}"
	for choice in "${list[@]}"; do
		printf '%s\n' "$key$choice"
	done
}

# value FORM TEXT, where the form is as the help shows it.
value() {
	case $option:$1 in
	--cgroup:* | --under:*) cgroups "$2" | offer ;;
	--unit:*) units | offer ;;
	--pid:*) pids | offer ;;
	--profile:*) if [[ $2 == [./~]* || $2 == */* ]]; then echo files; else profiles auto none | offer; fi ;;
	*:SIG) signals "$2" | offer ;;
	*:*'|'*) choices "$1" "$2" | offer ;;
	*:PATH | *:FILE | *:DIR) echo files ;;
	*) echo words ;;
	esac
}

if [ $# = 1 ]; then
	case $typed in
	-*) printf '%s\n' --help --help-all --verbose --version ;;
	*) verbs ;;
	esac | offer
	exit
fi

read -ra operands <<<"$(operands_of_verb)"
for ((at = 1; at < $# - 1; at++)); do
	option=${words[at]}
	if [[ ${operands[*]} == *COMMAND && ($option == -- || $option != -*) ]]; then
		[ "$option" != -- ] || ((at++))
		echo "command $((skipped + at + 1))"
		exit
	elif [[ $option != -* ]]; then
		operands=("${operands[@]:1}")
	elif [[ $option == --under=* ]]; then
		under=${option#*=}
	elif form=$(value_of_option) && [ "$form" ]; then
		if ((++at == $# - 1)); then
			value "$form" "$typed"
			exit
		fi
		[ "$option" != --under ] || under=${words[at]}
	fi
done

option=
if [[ $typed == --*=* ]]; then
	option=${typed%%=*}
	lead=$option=
	value "$(value_of_option)" "${typed#*=}"
elif [[ $typed == [^-]* && ${operands[*]} == *COMMAND ]]; then
	echo "command $((skipped + $#))"
elif [[ $typed != -* && $verb == profiles && ${operands[0]:-} ]]; then
	profiles | offer
elif [[ $typed != -* && ${operands[0]:-} =~ \||FILE ]]; then
	value "${operands[0]}" "$typed"
else
	options_of_verb | offer
fi
