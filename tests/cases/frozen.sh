# shellcheck shell=bash
# Files as each format's release wrote them. They are never made again: every later release must
# read them.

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

test_version_2_opens_whole() {
    local file
    for file in "$TESTS/frozen/2.events" "$(thawed 2.ww)"; do
        run 0 whywait sql "$file" --json "SELECT (SELECT count(*) FROM slices) slices,
            (SELECT group_concat(service || ' ' || duration_ns || ' ' || queued_ns || ' ' || blurred) FROM requests) requests,
            (SELECT peer || ' ' || duration_ns || ' ' || site FROM request_calls) call,
            (SELECT span || ' ' || duration_ns FROM spans) span,
            (SELECT reason || ' ' || reason_subject FROM waits WHERE site = 'save (shop.c:7)') reason,
            (SELECT text FROM titles) title, (SELECT cgroup || ' ' || memory_limit FROM processes) cgroup"
        is '.[0] | [.slices, .requests]' '[18,"127.0.0.1:80 385000000 1000000 0,127.0.0.1:80 386000000 382000000 1"]'
        is '.[0] | [.call, .span, .reason]' '["127.0.0.1:5432 177000000 query (shop.c:5)","flush 200000000","disk-sync journal"]'
        is '.[0] | [.title, .cgroup]' '["store: idle","/shop.slice 64 MiB"]'
        report "$file"
        holds '.findings[0] | .kind == "cpu-quota" and (.text | test("2 requests lost 193 ms each.*/shop.slice .20% of a CPU.*inferred from the order"))'
    done
}

test_version_2_packed_rows_and_blocks_of_jobs() {
    run 0 whywait sql "$(thawed 2-large.ww)" --json "SELECT (SELECT count(*) FROM samples) samples,
        (SELECT count(*) || ' ' || sum(duration_ns) FROM slices) slices,
        (SELECT count(*) || ' ' || sum(duration_ns) FROM requests) requests"
    is '.[0] | [.samples, .slices, .requests]' '[426,"17900 65088827000","5000 90175000"]'
    report 2-large.ww --view processes
    is '[.rows[].running_ns] | add' 147114000
}

test_an_old_recording_gets_the_capabilities_of_its_best_source() {
    local sight warnings=('' '^$' 'recorded without privilege' 'by the preload library alone')
    for sight in 1 2 3; do
        printf '%s\n' 'whywait-events 1' "count sight $sight" '0 start 1' '1 exit 1' >old.events
        report old.events
        query '.warnings | join(" ")' >said
        has said "${warnings[sight]}"
    done
}

# The first release let its count of rationed stacks overflow on machines with many CPUs.
test_a_store_with_an_impossible_counter_opens() {
    local value
    xz -dc "$TESTS/frozen/2.ww.xz" >old.ww
    report old.ww
    mv out sound
    for value in -9223372036854775808 9223372036854775807; do
        [[ $(sqlite3 old.ww "UPDATE counters SET value = $value WHERE name = 'rationed_stacks'; SELECT changes()") == 1 ]]
        report old.ww
        cmp out sound
    done
}
