#compdef whywait
# Commands, options and views come from the program's own help.

local -a names command choices
local program=$words[1] dashes=$words[(i)--]
names=(${(f)"$($program --help | sed -n '/^Usage/,/^$/s/^  whywait \([a-z][a-z]*\).*/\1/p')"})
(( CURRENT > 2 )) && command=(${(M)names:#$words[2]})

if [[ $command == record ]] && (( dashes < CURRENT )); then
    shift $dashes words
    (( CURRENT -= dashes ))
    _normal
    return
fi
case $words[CURRENT-1],$words[CURRENT] in
--view,*)
    choices=(${(f)"$($program report --help | sed -n '/^Views/,/^$/s/^  \([a-z-]*\)  */\1:/p')"})
    _describe view choices ;;
--format,*) compadd events chrome folded sqlite ;;
--stacks,*) compadd cpu waits path ;;
*,-*)
    choices=(${(f)"$($program $command --help | sed -n '/^Options/,/^$/s/^  \(-., \)\?\(--[a-z-]*\).*  /\2:/p')"})
    _describe option choices ;;
*)
    (( CURRENT == 2 )) && compadd -a names
    _files ;;
esac
