#!/bin/bash
# help-table.sh [EMULATOR] PROGRAM: its --help-all as rows for the man page and the completions, with tabs between:
#   verb    VERB  OPERANDS  SUMMARY  TEXT
#   option  VERB  --NAME    VALUE    SUMMARY  TEXT  DEFAULT  HEADING  -LETTER
# The summary is the first sentence of the text. An option has a row for each verb that takes it.
set -euo pipefail

"$@" --help-all | awk -v OFS='\t' '
	function summary(text) { sub(/\.( .*)?$/, "", text); return text }

	function entry_end(    verbs, count, i) {
		if (verb)
			print "verb", verb, operands, summary(part["text"]), part["text"]
		sub(/\.$/, "", part["Verbs:"])
		count = split(part["Verbs:"], verbs, /, | and /)
		for (i = 1; i <= count; i++)
			print "option", verbs[i], name, value, summary(part["text"]), part["text"],
				part["Default:"], heading, letter
		options += count
		verb = letter = ""
		split("", part)
		key = "text"
	}

	/^      / {
		if ($1 == "Default:" || $1 == "Verbs:") {
			key = $1
			sub(key, "")
		}
		sub(/^ +/, "")
		part[key] = part[key] (part[key] == "" ? "" : " ") $0
		next
	}
	{ entry_end() }
	/^[A-Z].*:$/ { heading = substr($0, 1, length - 1) }
	heading == "Verbs" && /^  ebbtide / { verb = $2; operands = $0; sub(/^[^]]*\] */, "", operands) }
	/^  -[a-z], / { letter = substr($1, 1, 2); sub(/-[a-z], /, "") }
	/^  --/ { name = $1; value = $2 }
	END {
		entry_end()
		if (!options) { print "the help names no option" >"/dev/stderr"; exit 1 }
	}'
