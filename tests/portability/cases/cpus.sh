# shellcheck shell=bash
# A guest with 32 CPUs. Its clock is this machine's, so only counts are judged, and no times.
# shellcheck source=tests/portability/results.sh
source "$TESTS/portability/results.sh"

cpus_scene() {
    scene "$1"
    has "$RESULTS/cpus" '^32$'
    has err 'source: BPF'
    all_requests_are_counted
    holds 'all(.warnings[]; test("lost") | not)'
    ask 'SELECT count(DISTINCT cpu) AS n FROM slices'
    holds '.[0].n > 16'
}

test_every_hook_on_many_cpus() { cpus_scene cpus_calls; }
test_reads_alone_on_many_cpus() { cpus_scene cpus_reads; }
