# shellcheck shell=bash
# For services that also have clients which nobody times, such as subscribers and workers.

# timed ADDRESS OPTION...: keeps the latencies as `measured` does, but the service's figures may differ.
timed() { load "$@" >"$(mktemp latencies.XXXXXX)"; }

# stay_connected ADDRESS FILE: sends the file, and reads whatever comes until the scene ends.
stay_connected() {
    local hello
    hello=$(mktemp hello.XXXXXX)
    cat "$2" >"$hello"
    # shellcheck disable=SC2016 # the inner shell expands them
    start bash -c 'exec 3<>"/dev/tcp/127.0.0.1/$0" && cat "$1" >&3 && exec cat <&3 >/dev/null' "${1##*:}" "$hello"
}
