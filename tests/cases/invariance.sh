# shellcheck shell=bash
# A diagnosis is of what the threads did. It must not change with what they are called, with when
# the trace began, or with what else the machine ran. The changes are drawn from a seed.

readonly SEEDS='1 2'

# diagnosis_of TRACE PID: the findings without their words, and the causes by what and through.
diagnosis_of() {
    report "$1" --pid "$2"
    query '[.jobs.kind, .jobs.time_ns, (.findings | map([.labels, .at_stake_ns])),
            (.causes | group_by([.what, .through]) | map([.[0].what, .[0].through, (map(.time_ns) | add)]))]'
}

# Some get one name, some a numbered family's, and some a word that means something elsewhere.
rename_threads() {
    awk -v seed="$1" 'BEGIN { srand(seed); count = split("same same pool-1 pool-2 rcu_reclaim spin GC idle kworker", names) }
        $1 == "thread" { sub(/ name=("([^"\\]|\\.)*"|[^ ]*)/, ""); $0 = $0 " name=" (rand() < 0.3 ? "t" int(rand() * 1e6) "x" : names[1 + int(rand() * count)]) }
        { print }'
}

shift_time() {
    awk -v seed="$1" 'BEGIN { srand(seed); by = 1 + int(rand() * 100000) }
        function later(time) { split(time, part, "."); return part[1] + by "." part[2] }
        /^[0-9]/ { $1 = later($1); for (i = 2; i <= NF; i++) if ($i ~ /^since=/) $i = "since=" later(substr($i, 7)) }
        $1 == "count" && $2 ~ /^(start|end)_ns$/ { $3 = substr($3, 1, length($3) - 9) + by substr($3, length($3) - 8) }
        { print }'
}

# It runs on a CPU of its own, and waits for a lock of its own, whenever the trace has a line.
add_process() {
    awk -v seed="$1" 'BEGIN { srand(seed) }
        { print }
        /^[0-9]/ && !declared++ { print "process zp pid=999999\nthread z tid=999999 name=same process=zp\nobject zm kind=mutex" }
        /^[0-9]/ && rand() < 0.1 { print $1, (turn++ % 2 ? "block z zm" : "run z") }'
}

# keeps_its_diagnosis TRACE
keeps_its_diagnosis() {
    local pid wanted seed change
    report "$TRACES/$1"
    pid=$(query '.program.pid')
    run 0 whywait export "$TRACES/$1" --format events
    mv out plain
    wanted=$(diagnosis_of plain "$pid")
    holds '.findings != []'
    for seed in $SEEDS; do
        for change in rename_threads shift_time add_process; do
            "$change" "$seed" <plain >changed
            ! cmp -s plain changed || fail "$change changed nothing"
            [[ $(diagnosis_of changed "$pid") == "$wanted" ]] ||
                fail "$change with seed $seed:" "$(diagnosis_of changed "$pid")" "was" "$wanted"
        done
    done
}

test_a_hot_lock() { keeps_its_diagnosis lock.ftrace.txt; }
test_a_chained_stall() { keeps_its_diagnosis stall.ftrace.txt; }
test_a_straggler() { keeps_its_diagnosis imbalance.ftrace.txt; }
test_too_many_threads() { keeps_its_diagnosis crowd.ftrace.txt; }
test_an_inversion() { keeps_its_diagnosis inversion.ftrace.txt; }
test_an_interpreters_lock() { keeps_its_diagnosis python-gil.ftrace.txt.xz; }
test_a_virtual_machine() { keeps_its_diagnosis java.ftrace.txt.xz; }
test_spinning() { keeps_its_diagnosis openmp.ftrace.txt.xz; }
