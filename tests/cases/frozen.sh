# shellcheck shell=bash
# Files as version 1 wrote them. They are never made again: every later release must read them.

thawed() { xz -dc "$TESTS/frozen/$1.xz" >"$1" && echo "$1"; }

test_version_1_opens_whole() {
    local file
    for file in "$TESTS/frozen/1.events" "$(thawed 1.ww)"; do
        report "$file"
        is '.path | [.cruise_ns, .impact_ns, .overhead_ns, .blocking_ns] | ms' '[10,2,2,10]'
        is '.objects[0] | [.name, .address, (.held_up_ns | ms), .site]' '["scene_lock","0x601040",14,"update (game.c:57)"]'
        run 0 whywait sql "$file" --json 'SELECT (SELECT count(*) FROM slices) a, (SELECT group_concat(span) FROM spans) b, (SELECT site FROM samples) c'
        is '.[0] | [.a, .b, .c]' '[14,"frame,upload,triangles","draw (game.c:41)"]'
    done
}

test_version_1_digests_and_runs() {
    local file
    file=$(thawed 1-large.ww)
    run 0 whywait sql "$file" --json "SELECT count(*) a, sum(duration_ns) b, sum(duration_ns * (state = 'running' AND tid = 1000003)) c FROM slices"
    is '.[0] | [.a, .b]' '[148120,2401260000]'
    local running
    running=$(query '.[0].c')
    report "$file" --thread 1000003
    is '.threads[0].running_ns' "$running"
    view "$file"
    press 2
    see 'worker-00003.*[▃▄▅]{20}'
}
