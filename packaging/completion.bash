# shellcheck shell=bash
# Commands, options and views come from the program's own help.

_whywait() {
    local word=${COMP_WORDS[COMP_CWORD]} commands command='' choices='' i
    commands=$("$1" --help | sed -n '/^Usage/,/^$/s/^  whywait \([a-z][a-z]*\).*/\1/p')
    ((COMP_CWORD > 1)) && command=$(grep -Fx -e "${COMP_WORDS[1]}" <<<"$commands")
    for ((i = 1; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- && $command == record ]]; then
            ((i + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$word")
            return
        fi
    done
    case $3,$word in
    --view,*) choices=$("$1" report --help | sed -n '/^Views/,/^$/s/^  \([a-z-]*\) .*/\1/p') ;;
    --format,*) choices='events chrome folded sqlite' ;;
    --stacks,*) choices='cpu waits path' ;;
    *,-*) choices=$("$1" ${command:+"$command"} --help | sed -n '/^Options/,/^$/s/^  \(-., \)\?\(--[a-z-]*\).*/\2/p') ;;
    *) ((COMP_CWORD > 1)) || choices=$commands ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _whywait whywait
