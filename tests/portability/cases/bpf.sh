# shellcheck shell=bash
# The BPF programs load on the guest's kernel, and each set of hooks finds what the clients measured.
# shellcheck source=tests/portability/results.sh
source "$TESTS/portability/results.sh"

# bpf_scene NAME [SOURCE]
bpf_scene() {
    scene "$1"
    has err "source: ${2:-BPF}"
    all_requests_are_counted
    holds "(.services[0].max_ns / $(cut -d ' ' -f 2 asked) - 1 | fabs) < 0.1"
    holds '.findings[0].text | test("sleep")'
}

test_every_hook() { bpf_scene bpf_calls; }
test_no_system_calls_over_ipv6() { bpf_scene bpf_arrivals; }
test_reads_alone() { bpf_scene bpf_reads; }
test_reads_alone_on_new_connections() { bpf_scene bpf_reconnects; }

test_requests_are_named() {
    local name
    for name in names_tcp names_unix; do
        scene $name
        report run.ww
        is '[.handlers[] | "\(.requests) \(.name)"] | join(", ")' '1 PREPARE DO slow(?), 2 DO slow(?)'
    done
}

test_unix_sockets_need_linux_6_3() {
    if grep -Eq '^Linux (5\.|6\.[0-2]\.)' "$RESULTS/system"; then
        bpf_scene bpf_unix 'tracefs .BPF cannot follow Unix sockets'
    else
        bpf_scene bpf_unix
    fi
}
