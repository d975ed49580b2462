# shellcheck shell=bash
# Drives the real binary in a private tmux server.

terminal() { tmux -u -f /dev/null -S "$PWD/tmux.socket" "$@"; }

# Killed outright, since a hang-up during LeakSanitizer's last check makes that spin for ever.
close_terminal() {
    local pane
    pane=$(terminal display -p '#{pane_pid}' 2>/dev/null) || return 0
    pkill -KILL -s "$pane" || true
    terminal kill-server 2>/dev/null || true
}

# shell COMMAND: runs it at SIZE (80x24), then notes its status and the terminal's modes.
shell() {
    local size=${SIZE:-80x24}
    printf '%s\n' 'trap : INT' 'stty -g >modes.before' "$1" 'status=$?' 'stty -g >modes.after' \
        "echo \"exit \$status\"" 'exec sleep 120' >script.sh
    terminal new-session -d -x "${size%x*}" -y "${size#*x}" 'exec bash script.sh'
}

view() {
    shell "$(printf '%q ' whywait "$@")"
    see 'q quit'
}

press() { terminal send-keys -- "$@"; }
type_in() { terminal send-keys -l -- "$1"; }

shows() {
    terminal capture-pane -p >screen
    grep -Eq -- "$1" screen
}

hides() { ! shows "$1"; }

see() {
    local pattern
    for pattern; do until_true shows "$pattern" || fail "no '$pattern' on:" "$(cat screen)"; done
}

see_no() { until_true hides "$1" || fail "'$1' is on:" "$(cat screen)"; }

# ends STATUS: the program has ended so, and has put the terminal back.
ends() {
    see "exit $1\$"
    cmp modes.before modes.after
    [[ $(terminal display -p '#{alternate_on} #{cursor_flag}') == '0 1' ]]
}

quit() {
    press q
    ends 0
}
