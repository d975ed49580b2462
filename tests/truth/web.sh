# shellcheck shell=bash
# Apache has a process a connection (prefork) or a pool behind a poller (event). lighttpd is one
# event loop. PHP-FPM and gunicorn have pools of processes that share a listening socket.
# shellcheck source=tests/truth/applications.sh
source "$TRUTH/applications.sh"

# apache_start MODEL DIRECTIVE...
apache_start() {
    address=127.0.0.1:$(free_port)
    mkdir -p site
    echo served >site/page
    printf '%s\n' "LoadModule mpm_$1_module /usr/lib/apache2/modules/mod_mpm_$1.so" \
        "$(apache_module authz_core)" "ServerRoot $PWD" "DefaultRuntimeDir $PWD" 'ServerName localhost' \
        'PidFile pid' 'ErrorLog /dev/stderr' 'User nobody' 'Group nogroup' "Listen $address" \
        "DocumentRoot $PWD/site" 'MaxKeepAliveRequests 0' "${@:2}" >apache.conf
    serve "$address" "${IN_NETWORK[@]}" apache2 -DFOREGROUND -f "$PWD/apache.conf"
    unmeasured "$address" --request <(http_get /page) --until served --reconnect
    attach "$STARTED"
}

apache_module() { echo "LoadModule $1_module /usr/lib/apache2/modules/mod_$1.so"; }

# apache_prefork WORKERS DIRECTIVE...
apache_prefork() {
    apache_start prefork "StartServers $1" "MinSpareServers $1" "MaxSpareServers $1" "MaxRequestWorkers $1" "${@:2}"
}

# apache_event THREADS DIRECTIVE...
apache_event() {
    apache_start event 'StartServers 1' 'ServerLimit 1' "ThreadsPerChild $1" "MaxRequestWorkers $1" "${@:2}"
}

page_load() { measured "$address" --request <(http_get /page) --until served --reconnect "$@"; }

scene_apache_prefork_healthy() {
    expect_no_finding
    apache_prefork 6
    page_load --clients 4 --each 200 --pause 5
    detach
}

# Two clients that are slow to send their requests occupy both workers.
scene_apache_prefork_slow_clients() {
    expect 'client'
    never 'waits? for a lock'
    apache_prefork 2
    meanwhile 0 page_load --clients 2 --each 3 --pause 200 --slow-send 300
    page_load --clients 3 --each 60 --pause 10
    detach
}

# Two clients that keep their connections open between requests occupy both workers.
scene_apache_prefork_keep_alive() {
    expect 'client' 'queue|busy|pool|behind'
    apache_prefork 2
    meanwhile 0 measured "$address" --request <(http_get_keeping /page) --until served --clients 2 --each 4 --pause 200
    sleep 0.3
    page_load --clients 4 --each 40 --pause 10
    detach
}

# A client reads a large file slowly. It finishes long after the server does, so it is not the
# measure of the request.
scene_apache_prefork_slow_download() {
    expect 'client'
    never 'disk'
    apache_prefork 4
    truncate --size=16M site/film
    meanwhile 0 unmeasured "$address" --request <(http_get /film) --until 200 --reconnect --clients 2 --slow-read 4
    unmeasured "$address" --request <(http_get /page) --until served --reconnect --clients 2 --each 100 --pause 8
    detach
}

# A rare CGI script runs a command that sleeps.
scene_apache_prefork_slow_script() {
    expect 'sleep'
    mkdir site
    printf '#!/bin/sh\nsleep 0.2\nprintf "Content-Type: text/plain\\n\\nserved\\n"\n' |
        install -m 755 /dev/stdin site/report.cgi
    apache_prefork 6 "$(apache_module cgi)" '<Files *.cgi>' 'SetHandler cgi-script' 'Options ExecCGI' '</Files>'
    page_load --clients 3 --each 100 --pause 5 --every 20 --rare <(http_get /report.cgi)
    detach
}

# It has a network namespace of its own, as in a container.
scene_apache_event_healthy() {
    expect_no_finding
    own_network
    apache_event 8
    measured "$address" --request <(http_get_keeping /page) --until served --clients 4 --each 300 --pause 4
    detach
}

# Its threads are fewer than its clients, and all wait for a backend that is always slow.
scene_apache_event_full_pool() {
    own_network
    gunicorn_start --threads 8
    expect "$backend" 'queue|busy|pool'
    apache_event 2 "$(apache_module proxy)" "$(apache_module proxy_http)" "ProxyPass /wait http://$backend/wait"
    measured "$address" --request <(http_get /wait/30) --until served --reconnect --clients 6 --each 15 --pause 2
    detach
}

# It passes requests to PHP-FPM, which is not recorded, over a Unix socket.
scene_apache_event_slow_php() {
    expect 'php\.socket'
    php_configure 4
    serve "$php_socket" "${PHP_FPM[@]}"
    chmod a+w "$php_socket"
    apache_event 8 "$(apache_module proxy)" "$(apache_module proxy_fcgi)" \
        '<Files *.php>' "SetHandler proxy:unix:$php_socket|fcgi://localhost" '</Files>'
    measured "$address" --request <(http_get /quick.php) --until served --reconnect \
        --clients 3 --each 100 --pause 5 --every 20 --rare <(http_get /export.php)
    detach
}

lighttpd_configure() {
    address=127.0.0.1:$(free_port)
    mkdir -p site
    echo served >site/page
    printf '%s\n' "server.document-root = \"$PWD/site\"" 'server.bind = "127.0.0.1"' \
        "server.port = ${address##*:}" 'server.max-keep-alive-requests = 10000' "$@" >lighttpd.conf
}

# It is started by the recorder, so the preload library is in it.
scene_lighttpd_healthy() {
    expect_no_finding
    lighttpd_configure
    record_server "$address" lighttpd -D -f lighttpd.conf
    measured "$address" --request <(http_get_keeping /page) --until served --clients 4 --each 300 --pause 4
    detach
}

# It passes requests over a Unix socket to PHP-FPM, which is recorded too. One script is slow.
scene_lighttpd_slow_php() {
    expect 'php' 'sleep'
    php_configure 4
    lighttpd_configure 'server.modules = ("mod_fastcgi")' \
        "fastcgi.server = (\".php\" => ((\"socket\" => \"$php_socket\")))"
    # PHP-FPM leaves the session, which is all that the stage stops by itself.
    # shellcheck disable=SC2016 # for that shell
    serve "$address" sh -c '"$@" & trap "kill $!" TERM; lighttpd -D -f lighttpd.conf & wait' both "${PHP_FPM[@]}"
    wait_for_listener "$php_socket"
    attach "$STARTED"
    measured "$address" --request <(http_get /quick.php) --until served --reconnect \
        --clients 3 --each 100 --pause 5 --every 20 --rare <(http_get /export.php)
    detach
}

# A rare request lists a huge folder. The others queue behind it only in some runs.
scene_lighttpd_huge_listing() {
    expect 'dirlisting|readdir|getdents|fstatat'
    known_miss 'queue|behind'
    lighttpd_configure 'server.modules = ("mod_dirlisting")' 'dir-listing.activate = "enable"'
    mkdir site/served
    (cd site/served && seq 60000 | xargs touch)
    serve "$address" lighttpd -D -f lighttpd.conf
    attach "$STARTED"
    page_load --clients 4 --each 100 --pause 5 --every 20 --rare <(http_get /served/)
    detach
}

php_start() {
    php_configure "$1"
    serve "$php_socket" "${PHP_FPM[@]}"
    php_load unmeasured quick
    attach "$STARTED"
}

# php_load measured|unmeasured SCRIPT OPTION...
php_load() { "$1" "$php_socket" --request <(fastcgi_get "$PWD/site/$2.php") --until served --reconnect "${@:3}"; }

scene_php_healthy() {
    expect_no_finding
    php_start 4
    php_load measured quick --clients 3 --each 200 --pause 5
    detach
}

scene_php_full_pool() {
    expect 'queue|busy|pool' 'sleep'
    php_start 2
    php_load measured lookup --clients 8 --each 12 --pause 2
    detach
}

# Requests of one session take turns at its file's lock, which a rare one holds while it sleeps.
scene_php_session_lock() {
    expect 'flock|file lock|lock on' 'sleep'
    php_start 6
    php_load measured cart --clients 4 --each 80 --pause 5 --every 20 --rare <(fastcgi_get "$PWD/site/checkout.php")
    detach
}

# A rare request hashes a password, which takes a tenth of a second or more.
scene_php_slow_script() {
    expect 'crypt|password' 'running|CPU|comput'
    php_start 4
    php_load measured quick --clients 3 --each 100 --pause 8 --every 20 --rare <(fastcgi_get "$PWD/site/login.php")
    detach
}

scene_gunicorn_healthy() {
    expect_no_finding
    gunicorn_start --workers 3
    attach "$STARTED"
    measured "$backend" --request <(http_get /) --until served --reconnect --clients 3 --each 150 --pause 8
    detach
}

# Its one worker sometimes waits for a slow service that is not recorded, and the others queue.
scene_gunicorn_slow_service() {
    gunicorn_start --threads 2
    local service=$backend
    expect "$service"
    gunicorn_start --workers 1
    attach "$STARTED"
    measured "$backend" --request <(http_get /) --until served --reconnect --clients 4 --each 80 --pause 8 \
        --every 20 --rare <(http_get "/ask/${service##*:}")
    detach
}

# A backup, which is not recorded, has the SQLite file to itself for 0.6 s. The workers poll for it.
scene_gunicorn_sqlite_lock() {
    expect 'sqlite'
    gunicorn_start --workers 2 --threads 2
    attach "$STARTED"
    sqlite3 shop.db 'CREATE TABLE stock (id)'
    meanwhile 0.4 sqlite3 shop.db '.timeout 2000' 'BEGIN EXCLUSIVE' '.shell sleep 0.6' COMMIT
    measured "$backend" --request <(http_get /count) --until served --reconnect --clients 3 --each 60 --pause 12
    detach
}
