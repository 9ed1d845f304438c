# awk -F '\t' -f man.awk TABLE FRAME: fills in the frame's lines @SYNOPSIS@, @COMMANDS@ and @OPTIONS@.

function roff(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/`/, "\\(ga", text)
	return "\\&" text
}

function term(bold, rest) {
	return "\\fB" roff(bold) "\\fR" (rest == "" ? "" : " " roff(rest))
}

NR == FNR && $1 == "verb" {
	synopsis = synopsis term("ebbtide " $2, "[OPTION...]" ($3 == "" ? "" : " " $3)) "\n.br\n"
	commands = commands ".TP\n" term($2, $3) "\n" roff($5) "\n"
}

# An option is listed once, with the verbs that take it.
NR == FNR && $1 == "option" {
	entry = ".TP\n" term(($9 ? $9 ", " : "") $3, $4) "\n" roff($6)
	if ($7 != "")
		entry = entry "\n.br\n" roff("Default: " $7)
	if (entry in verbs) {
		verbs[entry] = verbs[entry] ", " $2
	} else {
		entries[++count] = entry
		verbs[entry] = $2
		headings[count] = $8
	}
}

NR == FNR { next }
$0 == "@SYNOPSIS@" { printf "%s", synopsis; next }
$0 == "@COMMANDS@" { printf "%s", commands; next }
$0 == "@OPTIONS@" {
	for (i = 1; i <= count; i++) {
		if (headings[i] != headings[i - 1])
			print ".SS " headings[i]
		print entries[i] "\n.br\nFor \\fI" verbs[entries[i]] "\\fR."
	}
	next
}
{ print }
