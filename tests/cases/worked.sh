# shellcheck shell=bash
# One 20 ms run with a known answer, spelled in ten ways. app starts alpha and beta, and joins beta:
#
#     ms     on the path                 behaviour                charged to
#     0-4    app                         cruise
#     4-5    beta                        preempted
#     5-6    beta                        impact                   the join
#     6-9    alpha, which has the mutex  impact                   the mutex
#     9-10   beta                        overhead                 the mutex
#     10-12  beta                        impact                   the join
#     12-16  beta                        blocking, then overhead  sleep
#     16-18  beta                        impact                   the join
#     18-20  app                         overhead, then cruise    the join, then nothing

test_every_spelling_gives_the_worked_answer() {
    for file in "$WORKED"/*.txt; do
        echo "$file"
        report "$file"
        is '.path | ms | [.cruise_ns, .impact_ns, .overhead_ns, .blocking_ns, .preempted_ns]' \
            '[5,8,3,3,1]'
        is '[.concurrency | ms[]]' '[3,11,0,5,1]'
        is '.threads | sort_by(.tid) | map([.running_ns, .runnable_ns, .waiting_ns, .path_ns] | ms)' \
            '[[6,1,13,6],[8,1,0,3],[5,3,6,11]]'
        is '.objects | map([.kind, (.path_ns, .held_up_ns | ms)])' \
            '[["mutex",4,4],["sleep",4,4],["join",6,14]]'
        is '[.objects[0].address, .cpus, .start_ns, .warnings]' '["0x601040",2,100000000000,[]]'
    done
}

test_following_holders_stays_on_the_holder() {
    for file in "$WORKED"/*.txt; do
        report "$file" --follow-holders
        is '.path | ms | [.cruise_ns, .impact_ns, .overhead_ns, .blocking_ns]' '[6,7,4,3]'
    done
}

test_why_gives_the_steps_oldest_first() {
    why "$WORKED/plain.txt" --thread app --at 100.010
    is '[.steps[] | "\(.name) \(.behaviour) \(.end_ns - .start_ns | ms)"] | join(", ")' \
        'beta impact 1, alpha impact 3, beta overhead 1, beta impact 2, beta blocking 3, beta overhead 1, beta impact 2'
}

test_the_number_of_cpus_sets_the_levels() {
    report "$WORKED/plain.txt" --cpus 4
    is '[.concurrency | ms[]]' '[3,11,6,0,0]'
    report "$WORKED/plain.txt" --cpus 1
    is '[.concurrency | ms[]]' '[3,11,0,0,6]'
}

test_times_clip_and_do_not_redo_the_analysis() {
    report "$WORKED/plain.txt" --from +7ms --to 100.013
    is '.path | ms | [.impact_ns, .overhead_ns, .blocking_ns]' '[4,1,1]'
    is '.objects[0] | [.path_ns, .held_up_ns] | ms' '[3,3]'
}

test_thread_and_object_filters_narrow_the_lists() {
    report "$WORKED/plain.txt" --thread 'al*'
    is '.threads | map(.name)' '["alpha"]'
    report "$WORKED/plain.txt" --object 0x601040
    is '[.objects[].kind, .threads[].name]' '["mutex","alpha","beta"]'
}

test_the_path_can_end_on_another_thread() {
    report "$WORKED/plain.txt" --end-thread alpha
    is '.threads | map([.name, (.path_ns | ms)])' '[["alpha",9],["app",2],["beta",0]]'
}

test_a_file_as_people_save_it_reads_the_same() {
    report "$WORKED/plain.txt"
    mv out clean
    { printf '\xef\xbb\xbf' && cat "$WORKED/plain.txt"; } >bom
    sed G "$WORKED/plain.txt" >blank-lines
    sed 's/^ *//; s/$/  /' "$WORKED/plain.txt" >trimmed
    head -c -1 "$WORKED/plain.txt" >no-last-newline
    for file in bom blank-lines trimmed no-last-newline; do
        report "$file"
        cmp out clean
    done
}
