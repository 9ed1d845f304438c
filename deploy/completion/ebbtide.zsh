#compdef ebbtide
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

local -a answer described open_ended
answer=("${(@f)$('@PREFIX@/share/ebbtide/candidates' "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}")}")

case $answer[1] in
command*)
	shift ${answer[1]#* } words
	(( CURRENT -= ${answer[1]#* } ))
	_normal
	;;
files)
	compset -P 1 '--*='
	_files
	;;
words)
	shift answer
	# _describe wants WORD:DESCRIPTION, and takes one level of backslashes off.
	described=("${(@)${(@)${(@)answer//\\/\\\\}//:/\\:}/$'\t'/:}")
	[[ $answer[1] != */ ]] || open_ended=(-S '')
	_describe ebbtide described "${open_ended[@]}"
	;;
esac
