#!/bin/bash
# Fails unless the code of agent/ depends one way. A folder includes only the folders that
# docs/architecture.md lists below it, and none of their private headers. The files of one folder do
# not call each other in a circle; that check reads the objects, so run `make` first.
set -euo pipefail
cd "$(dirname "$0")/.."

# Prints "USER DEFINER SYMBOL" for each symbol that one file of a folder takes from another.
uses() {
	local sources=("agent/$1"/*.c)
	local objects=("${sources[@]/%.c/.o}")

	(cd build && nm --extern-only --portability --print-file-name "${objects[@]}") | awk '
		{ sub(/o:$/, "c", $1) }
		$3 == "U" { user[NR] = $1; symbol[NR] = $2; next }
		{ definer[$2] = $1 }
		END { for (i in user) if (symbol[i] in definer) print user[i], definer[symbol[i]], symbol[i] }
	' | sort
}

# tsort names the files of each circle. The uses between them show where to cut it.
circles_check() {
	local edges complaint

	edges=$(uses "$1") || return
	complaint=$(cut -d ' ' -f 1,2 <<<"$edges" | tsort 2>&1 >/dev/null) && return
	echo "agent/$1: these files call each other in a circle:"
	awk -v circle="$complaint" 'index(circle, $1) && index(circle, $2) {
		print "  " $1 " uses " $3 " of " $2
	}' <<<"$edges"
	return 1
}

above=none
status=0
for layer in cli top serve plan monitor join report drain gate observe profile tls sys policy options yaml base; do
	! grep -rnE "#include \"($above)/" "agent/$layer" || status=1
	! grep -rnE --exclude-dir="$layer" "#include \"$layer/\w+_private\.h" agent || status=1
	above+="|$layer"
done
for folder in agent/*/; do
	circles_check "$(basename "$folder")" || status=1
done
exit $status
