# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

function __ebbtide_complete
    set -l words (commandline -opc)
    set -e words[1]
    set -l token (commandline -ct)
    set -l typed (string unescape -- "$token")
    set -l answer ('@PREFIX@/share/ebbtide/candidates' $words "$typed")

    switch $answer[1]
        case 'command *'
            set -l start (string split -f 2 ' ' $answer[1])
            set -l before (string escape -- $words[$start..])
            complete -C (string join -- ' ' $before "$token")
        case files
            # A command without completions of its own gets fish's for files.
            complete -C "__ebbtide_no_such_command $token"
        case words
            string join \n -- $answer[2..]
    end
end

complete -c ebbtide -f -a '(__ebbtide_complete)'
