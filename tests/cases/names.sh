# shellcheck shell=bash
# What becomes of requests' names above the recorder. record_names.sh and tests/unit/names.c have how
# they are read.

# named_requests SLOW_MS: of forty requests, every fourth is a report that sleeps for that long.
named_requests() {
    awk -v slow="$1" 'BEGIN {
        print "whywait-events 1\nobject nap kind=sleep\nobject poll kind=poll"
        for (i = 0; i < 40; i++) {
            end = t + (i % 4 ? 1 : slow)
            print t + 0 "ms block a nap\n" end "ms wake a cause=timer\n" end "ms run a"
            print end "ms request a :80 start=" t + 0 "ms name=\"" (i % 4 ? "GET /orders/{id}" : "POST /report") "\""
            print end "ms block a poll reason=client"
            t = end + 5
            print t "ms wake a cause=network\n" t "ms run a"
        }
    }'
}

test_names_reach_the_table_the_finding_and_why() {
    named_requests 50 >trace
    report trace
    is '.handlers | map([.name, .service, .requests, (.p50_ns | ms)])' \
        '[["POST /report",":80",10,50],["GET /orders/{id}",":80",30,1]]'
    holds '.findings[0].text | test("Handler: POST /report")'
    run 0 whywait why trace
    has out '^a took 50 ms to finish a request: POST /report$' '^100% of it: a sleeps'
    run 0 whywait report --view slowest trace
    has out '50 ms .* POST /report '
    run 0 whywait sql --json trace 'SELECT request_name, count(*) AS n FROM requests GROUP BY 1'
    is 'map([.request_name, .n])' '[["GET /orders/{id}",30],["POST /report",10]]'
}

# Each report takes as long as the others, so none would be slow among its namesakes.
test_a_request_is_slow_against_its_whole_service() {
    named_requests 50 >trace
    report trace
    is '[.jobs.count, .jobs.slow]' '[40,10]'
}

test_diff_compares_each_name() {
    named_requests 50 >before
    named_requests 80 >after
    run 0 whywait diff before after
    has out '^Requests, by handler' 'POST /report p99 +50 ms +80 ms' 'GET /orders/.id. median +1 ms +1 ms +-'
}

test_search_goes_through_the_requests_of_a_name() {
    named_requests 50 >trace
    view trace
    press 2
    press /
    type_in /report
    press Enter
    see '1 of 10 \(500 ms in all\): a takes 50 ms to answer POST /report'
    press n
    see '2 of 10 '
}

test_a_name_from_a_file_stays_text() {
    named_requests 50 | sed 's,POST /report,=1+1 \\x1b[2J <b>|,' >trace
    run 0 whywait report trace
    lacks out $'\e'
    run 0 whywait report --tsv --view handlers trace
    lacks out '^='
    run 0 whywait report --markdown --view handlers trace
    # shellcheck disable=SC2016 # backquotes of Markdown
    lacks out '[^\\`]<b>[^`]*$'
}

test_counts_give_a_name_that_no_detail_has_its_figures() {
    {
        named_requests 50 | sed '2a endpoint :80\ndetail whole from=0 to=1s\ndetail none from=1s to=2s'
        echo 'counted :80 from=0 to=2s least=1ms most=1ms requests=3000 name="GET /orders/{id}"'
        echo 'counted :80 from=0 to=2s least=50ms most=50ms requests=12 name="POST /report"'
        echo 'counted :80 from=0 to=2s least=2ms most=2ms requests=7 name="GET /health"'
        echo 'counted :80 from=0 to=2s least=3ms most=3ms requests=2'
        echo '2s run a'
    } >trace
    report trace
    is '.handlers | map([.name, .requests, (.p99_ns | ms | round)])' \
        '[["GET /orders/{id}",3000,1],["POST /report",12,50],["GET /health",7,2],["(not seen)",2,3]]'
}

test_handlers_without_names_are_told_apart_by_their_lines() {
    named_requests 50 | awk '
        NR == 2 {
            print "site top function=handle file=/node_modules/express/layer.js line=1"
            for (line = 1; line <= 2; line++) print "site " line " function=(anonymous) file=app.js line=" line " caller=top"
        }
        / block a nap/ { $0 = $0 " site=" (requests++ % 4 ? 1 : 2) }
        { sub(/ name=.*/, ""); print }' >trace
    report trace
    is '.handlers | map([.name, .requests])' '[["(anonymous) (app.js:2)",10],["(anonymous) (app.js:1)",30]]'
}
