# shellcheck shell=bash
# shellcheck disable=SC2034 # scenes use what these set
# Small web applications, which scenes record or put behind a proxy.

# gunicorn_start OPTION...: sets `backend` to its address. /wait/MS sleeps for that long,
# /ask/PORT has another of these sleep for 200 ms, and /count reads shop.db.
gunicorn_start() {
    backend=127.0.0.1:$(free_port)
    cat >shop.py <<'END'
import http.client, sqlite3, time

def application(request, respond):
    action, _, number = request["PATH_INFO"][1:].partition("/")
    if action == "wait":
        time.sleep(int(number) / 1000)
    elif action == "ask":
        service = http.client.HTTPConnection("127.0.0.1", int(number))
        service.request("GET", "/wait/200")
        service.getresponse().read()
    elif action == "count":
        sqlite3.connect("shop.db").execute("SELECT count(*) FROM stock").fetchall()
    respond("200 OK", [("Content-Length", "6")])
    return [b"served"]
END
    serve "$backend" "${IN_NETWORK[@]}" gunicorn --bind "$backend" --preload "$@" shop
    unmeasured "$backend" --request <(http_get /) --until served --reconnect --clients 4 --each 10 --pause 20
}

# php_script NAME CODE
php_script() { echo "<?php $2 echo 'served';" >"site/$1.php"; }

# php_configure WORKERS: sets `php_socket`, and PHP_FPM to the command that serves it.
php_configure() {
    local programs=(/usr/sbin/php-fpm*) session="session_id('one'); session_start();"
    php_socket=$PWD/php.socket
    PHP_FPM=("${programs[-1]}" --nodaemonize --no-php-ini --fpm-config "$PWD/fpm.conf" -d "session.save_path=$PWD")
    printf '%s\n' '[global]' "error_log = $PWD/fpm.log" '[shop]' 'user = nobody' 'group = nogroup' \
        "listen = $php_socket" 'pm = static' "pm.max_children = $1" >fpm.conf
    mkdir -p site
    php_script quick ''
    php_script lookup 'usleep(30000);'
    php_script export 'usleep(200000);'
    php_script login "password_hash('secret', PASSWORD_BCRYPT, ['cost' => 11]);"
    php_script cart "$session"
    php_script checkout "$session usleep(200000);"
}
