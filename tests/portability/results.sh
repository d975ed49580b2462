# shellcheck shell=bash
# For cases that judge what a guest left in $RESULTS. This machine's whywait reads the stores.

# scene NAME [STATUS]: copies its files here, and checks how it ended.
scene() {
    cp -R "$RESULTS/$1/." .
    [[ $(<status) == "${2:-0}" ]] || fail "it exited with $(<status):" "$(cat out err)"
}

ask() { run 0 whywait sql --json run.ww "$1"; }

# It leaves the report as the last JSON output.
all_requests_are_counted() {
    report run.ww
    is '[.services[].requests]' "[$(cut -d ' ' -f 1 asked)]"
}
