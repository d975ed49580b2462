# shellcheck shell=bash
# Limits of cgroup v2, and shortages of memory that only a machine of one's own can be given.
# shellcheck source=tests/portability/results.sh
source "$TESTS/portability/results.sh"

test_a_fractional_quota_is_inherited() {
    scene quota
    ask 'SELECT reason, reason_subject AS subject, sum(duration_ns) AS ns FROM slices
         WHERE reason IS NOT NULL AND thread IN (SELECT id FROM threads WHERE NOT glimpsed)
         GROUP BY 1, 2 ORDER BY 3 DESC'
    is '.[0] | [.reason, .subject]' '["quota","/outer"]'
    holds ".[0].ns / $(awk '/^throttled_usec/ { print $2 }' cpu.stat)000 - 1 | fabs < 0.05"
    ask "SELECT detail FROM reasons WHERE kind = 'quota'"
    is '.[0].detail' 'limit 0.3 CPU: 30 ms in every 100 ms'
    report run.ww
    holds '.findings[0].text | test("quota") and test("/outer")'
}

# Most of this time is spent running in the kernel, so it shows among the causes and not in a wait.
memory_causes_are() {
    report run.ww
    is '[.causes[] | select(.what == "memory" and .time_ns > 1e7).text | match("limit|swapped|reclaim").string] | unique | join(" ")' "$1"
}

test_a_memory_limit() {
    scene memory
    has memory.events '^max [1-9]'
    memory_causes_are limit
}

test_swapping_at_a_memory_limit() {
    scene swap
    memory_causes_are 'limit swapped'
    has err 'functions in /bin/busybox have no names; install its -dbgsym'
}

test_reclaim_when_the_machine_is_short_of_memory() {
    scene reclaim
    report run.ww
    holds 'any(.causes[]; .what == "memory" and (.text | test("reclaim")))'
    lacks out "cgroup's limit"
}
