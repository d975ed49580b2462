# shellcheck shell=bash
# Each table, on the worked run, whose answers can be read off its events.

rows() {
    report "$WORKED/plain.txt" --view "$1" "${@:4}"
    is ".rows | map($2)" "$3"
}

test_threads_have_switches_and_latency() {
    rows threads '[.name, .switches, (.mean_latency_ns, .lifetime_ns | ms)]' \
        '[["beta",3,1,14],["app",2,1,20],["alpha",1,1,9]]'
}

test_wakers() {
    rows wakers '[.waker, .count, (.wait_ns, .ready_ns | ms)]' '[["(timer)",1,3,1],["alpha",1,3,1]]' --thread beta
}

test_objects_by_level_kind_and_thread() {
    rows object-levels '[.name, (.idle_ns, .serial_ns, .full_ns | ms)]' \
        '[["join beta",3,7,3],["mutex 0x601040",0,3,0],["sleep",3,0,0]]'
    rows kinds '[.name, (.path_ns | ms)]' '[["join",6],["mutex",4],["sleep",4]]'
    rows thread-objects '[.name, .object]' '[["app","join beta"],["beta","mutex 0x601040"],["beta","sleep"]]'
    rows holders '[.name, .behaviour, (.time_ns | ms)]' '[["alpha","impact",3]]'
    rows wait-histogram '[(.from_ns, .to_ns | ms), .count]' '[[3,5,2],[10,15,1]]'
}

test_the_path_by_part() {
    rows thread-counts '.time_ns | ms' '[3,11,5,1]'
    rows path-transitions '[.from, .to, .count]' '[["beta","app",1],["alpha","beta",1]]'
    report "$WORKED/plain.txt" --view path-parts
    is '[.rows[] | select(.behaviour == "impact") | [.level, (.time_ns | ms)]]' '[["serial",6],["full",2]]'
}

test_cpus_and_rivals() {
    rows cpus 'select(.cpu == 1) | [.name, (.time_ns | ms)]' '[["(idle)",9],["alpha",8]]'
    rows rivals '[.name, .rival, (.time_ns | ms)]' '[["beta","app",1]]'
}

test_a_two_millisecond_loop_and_its_one_long_period() {
    report "$TRACES/stall.ftrace.txt" --view periods --thread collector
    about '.rows[0].median_ns' 2.5
    about '.rows[0].max_ns' 205
}

test_every_view_prints_in_every_form() {
    local trace views
    trace=$(unpacked lock-stacks.script.txt)
    views=$(whywait report --help | sed -n '/^Views:/,/^$/s/^  \([a-z-]*\) .*/\1/p')
    (($(wc -w <<<"$views") > 30))
    for name in $views; do
        report "$trace" --view "$name"
        local count
        count=$(query '.rows | length')
        run 0 whywait report "$trace" --view "$name" --tsv
        [[ $(wc -l <out) == $((count + 1)) && $(awk -F '\t' '{ print NF }' out | sort -u | wc -l) == 1 ]]
        run 0 whywait report "$trace" --view "$name"
        has out ": $name\$"
    done
}
