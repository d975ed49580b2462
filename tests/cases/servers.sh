# shellcheck shell=bash
# The right answers for the servers in tests/corpus that the scenes of tests/truth recorded. Counts
# and the longest latencies are compared with what the scenes' clients measured.

server() { report "$TESTS/corpus/$1.journal"; }

# served ADDRESS REQUESTS LONGEST_MS
served() {
    holds ".services[] | select(.name == \"$1\") |
           (.requests / $2 - 1 | fabs) < 0.02 and ((.max_ns | ms) / $3 - 1 | fabs) < 0.1"
}

# found KIND REGEX...: of the first finding.
found() {
    is '.findings[0].kind' "$1"
    query '.findings[0].text' >finding
    has finding "${@:2}"
}

# delayed REQUESTS MS: the first finding cost that many requests about that much each.
delayed() {
    is '.findings[0].jobs' "$1"
    holds "((.findings[0].time_ns | ms) / ($1 * $2) - 1 | fabs) < 0.1"
}

test_healthy_servers_have_no_finding() {
    local scene
    for scene in mariadb_healthy:1204 pgbouncer_healthy:1204 lighttpd_healthy:1200 memcached_quiet_healthy:72; do
        server "${scene%:*}"
        is '.services[0].requests' "${scene#*:}"
        is .findings '[]'
    done
}

test_a_row_lock_leads_to_the_idle_client_that_holds_it() {
    server mariadb_row_lock
    served 127.0.0.1:25803 248 696.7
    found lock-contention 'Held by: mariadbd/[0-9]+, which waits for its client'
    delayed 4 700
    is '.findings | length' 1
}

test_the_finding_does_not_depend_on_the_name_of_the_server() {
    "$BUILD/corpus/scrub" "$TESTS/corpus/mariadb_row_lock.journal" renamed.journal --replace mariadbd=renamed >names
    lacks names mariadbd
    report renamed.journal
    found lock-contention 'Held by: renamed/[0-9]+, which waits for its client'
    delayed 4 700
}

test_requests_queue_behind_a_slow_query() {
    server mariadb_pool_slow_query
    served 127.0.0.1:21186 324 91.4
    found queueing 'Behind: .*runs in .*JOIN'
    is '.findings[0].jobs' 16
}

test_a_pool_behind_a_poller_is_full_of_slow_syncs() {
    server slapd_full_pool
    served 127.0.0.1:26180 380 49.2
    found queueing 'fdatasync' 'none of the 2 threads'
}

test_a_pool_of_processes_is_full() {
    server php_full_pool
    served /srv/php.socket 96 128.8
    found queueing 'sleeps' 'none of the 2 '
}

test_workers_are_kept_by_idle_connections() {
    server apache_prefork_keep_alive
    served 127.0.0.1:22862 168 492.1
    found io 'queue' 'waits for another client'
    delayed 4 500
}

test_a_slow_reader_is_a_slow_client() {
    server apache_prefork_slow_download
    found io 'slow client'
    is '.findings[0].jobs' 2
}

test_a_file_lock_leads_to_its_sleeping_holder() {
    server php_session_lock
    served /srv/php.socket 320 200.7
    found lock-contention '/srv/sess_one \(flock\)' 'php_session_start' 'Held by: .*sleeps'
    delayed 16 200
}

test_a_file_lock_is_held_outside_the_program() {
    server dovecot_mailbox_lock
    served 127.0.0.1:22374 213 704.3
    found lock-contention '/srv/home/inbox \(flock\)' 'outside the program'
    delayed 3 700
}

test_only_the_slow_backend_of_two_is_blamed() {
    server haproxy_slow_backend
    served 127.0.0.1:25989 400 159.7
    found io '127\.0\.0\.1:26214'
    delayed 7 150
    is '.findings | length' 1
}

test_all_clients_wait_for_one_fetch() {
    server varnish_expiry
    served 127.0.0.1:20785 600 202.1
    found io '127\.0\.0\.1:28494'
    delayed 8 200
}

test_a_call_is_followed_into_a_recorded_peer() {
    server lighttpd_slow_php
    served 127.0.0.1:20558 300 201.4
    found sleep 'php-fpm[0-9.]* sleeps'
    is '.findings[0].jobs' 5 # and not once more for the inner service
}

test_a_stopped_server_is_said_to_be_stopped() {
    server memcached_stopped
    served '[::1]:25819' 240 504.1
    found suspend 'stopped'
    delayed 4 500
}

# The pool's only connection was kept by an idle client, which no system call shows.
test_a_cause_that_cannot_be_seen_is_not_blamed_on_the_database() {
    server pgbouncer_idle_transaction
    served 127.0.0.1:27551 247 698.6
    found unexplained 'not seen'
    delayed 4 700
    holds 'all(.findings[].text; contains("PGSQL") | not)'
}

test_a_trail_that_ends_in_code_without_names_is_given_its_callers() {
    server mariadb_row_lock
    found lock-contention 'Callers: such as .*mysql_update'
}

# While the slow query runs, other clients' requests wake the loop, so those waits end with no answer.
test_requests_that_wait_for_a_pools_connection_wait_for_its_peer() {
    server pgbouncer_full_pool
    is '.findings | length' 1
    found limit 'PGSQL.5432' 'at most 1 call at a time.*queue behind' 'took 20[0-9.]* ms'
    delayed 16 199
}

test_waits_with_neither_a_call_nor_a_stack_take_the_places_of_those_that_have_one() {
    server postgres_hot_row_without_calls
    found lock-contention 'Waiting: postgres, at .*XactLockTableWait'
}

test_the_holders_of_a_lock_that_shows_as_no_mutex_are_listed() {
    report "$TESTS/corpus/postgres_row_lock.journal" --view holders
    holds '.rows | map(select(.text | test("its client")).time_ns) | add | . > 2.4e9 and . < 2.7e9'
}
