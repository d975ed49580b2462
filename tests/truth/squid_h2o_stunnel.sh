# shellcheck shell=bash
# Squid, H2O and nutcracker have event loops. stunnel and tinyproxy have a thread for each connection.
# shellcheck source=tests/truth/shops/shops.sh
source "$TRUTH/shops/shops.sh"

# squid_start LINE...: in a network of its own, since it opens a socket for DNS on every address.
squid_start() {
    own_network
    gunicorn_start --threads 4
    address=127.0.0.1:$(free_port)
    printf '%s\n' "http_port $address accel" 'visible_hostname shop' 'http_access allow all' 'never_direct allow all' \
        "cache_peer 127.0.0.1 parent ${backend##*:} 0 no-query no-digest no-netdb-exchange originserver" \
        'pid_filename none' "access_log stdio:$PWD/access.log" "cache_log $PWD/cache.log" 'pinger_enable off' \
        'cache_mem 16 MB' 'shutdown_lifetime 0 seconds' 'max_filedescriptors 1024' \
        'refresh_pattern /wait 10 100% 10' "$@" >squid.conf
    serve "$address" "${IN_NETWORK[@]}" "${AS_NOBODY[@]}" squid -N -n "truth$$" -f "$PWD/squid.conf"
    keeping unmeasured / --each 3
    attach "$STARTED"
}

# Pages from a quick origin, with and without keep-alive, and a client that seldom asks.
scene_squid_healthy() {
    expect_no_finding
    squid_start
    meanwhile 0 closing measured / --clients 2 --each 60 --pause 40
    meanwhile 0 keeping measured / --clients 3 --each 3 --pause 900
    keeping measured /wait/0 --clients 3 --each 180 --pause 14
    detach
}

# Every URL passes through one helper process, which sleeps on some of them.
scene_squid_slow_rewriter() {
    expect 'rewrite|look_up_legacy' 'sleep'
    cat >rewrite.py <<'EOF'
import sys, time

def look_up_legacy():
    time.sleep(0.2)

for line in sys.stdin:
    if "/legacy" in line:
        look_up_legacy()
    print("ERR", flush=True)
EOF
    squid_start "url_rewrite_program /usr/bin/python3 $PWD/rewrite.py" 'url_rewrite_children 1 startup=1'
    never "$backend"
    keeping measured / --clients 4 --each 100 --pause 15 --every 20 --rare <(http_get_keeping /legacy)
    detach
}

make_certificate() {
    openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out certificate.pem 2>/dev/null
}

# tunnel_start TARGET LINES [PREFIX...]: sets `address` to a stunnel that passes connections on to TARGET.
tunnel_start() {
    local file
    file=$(mktemp stunnel.XXXXXX)
    address=127.0.0.1:$(free_port)
    printf '%s\n' 'foreground = quiet' 'syslog = no' '[shop]' "accept = $address" "connect = $1" "$2" >"$file"
    serve "$address" "${@:3}" stunnel4 "$file"
}

# h2o_start HANDLER: sets `address`, and `secure` for TLS.
h2o_start() {
    make_certificate
    address=127.0.0.1:$(free_port)
    secure=127.0.0.1:$(free_port)
    cat >h2o.conf <<EOF
user: nobody
num-threads: 2
access-log: $PWD/access.log
listen: {host: 127.0.0.1, port: ${address##*:}}
listen:
  host: 127.0.0.1
  port: ${secure##*:}
  ssl: {certificate-file: certificate.pem, key-file: key.pem, ocsp-update-interval: 0}
hosts: {default: {paths: {/: {$1}}}}
EOF
    serve "$address" h2o -c h2o.conf
}

# Files of 30 KB, in the clear and over TLS, with new connections, kept ones and idle ones.
scene_h2o_healthy() {
    expect_no_finding
    mkdir site
    { seq 6000 && echo served; } >site/index.html
    h2o_start "file.dir: $PWD/site"
    local h2o=$STARTED plain=$address
    tunnel_start "$secure" 'client = yes'
    attach "$h2o"
    hold_idle "$plain" 8
    meanwhile 0 closing unmeasured / --each 40 --pause 60
    meanwhile 0 keeping unmeasured / --clients 3 --each 150 --pause 18
    address=$plain
    keeping measured / --clients 3 --each 250 --pause 10
    detach
}

# The application behind it is recorded too, and computes for long on one page.
scene_h2o_slow_application() {
    expect 'suggest_spelling'
    waitress_start
    local application=$STARTED
    h2o_start "proxy.reverse.url: 'http://$address/'"
    attach "$STARTED" -p "$application"
    keeping measured / --clients 2 --each 80 --pause 25 --every 16 --rare <(http_get_keeping /suggest)
    detach
}

# stunnel_start [PREFIX...]: one that ends TLS is recorded, and another speaks TLS for the clients.
stunnel_start() {
    make_certificate
    gunicorn_start --threads 4
    tunnel_start "$backend" $'cert = certificate.pem\nkey = key.pem' "$@"
    local server=$STARTED
    tunnel_start "$address" 'client = yes'
    attach "$server"
}

scene_stunnel_healthy() {
    expect_no_finding
    stunnel_start
    meanwhile 0 closing timed / --each 35 --pause 70
    keeping timed / --clients 3 --each 140 --pause 18
    detach
}

# Handshakes need more than the twentieth of a CPU that its cgroup has.
scene_stunnel_quota() {
    expect quota 'whywait-truth-'
    local cgroup=/sys/fs/cgroup/cpu/whywait-truth-$$ file=cpu.cfs_quota_us
    [[ -e /sys/fs/cgroup/cpu/tasks ]] || cgroup=/sys/fs/cgroup/whywait-truth-$$ file=cpu.max
    mkdir "$cgroup"
    at_end rmdir "$cgroup"
    stunnel_start sh -c "echo \$\$ >$cgroup/cgroup.procs; exec \"\$@\"" -
    echo 5000 >"$cgroup/$file"
    closing timed / --clients 3 --each 30 --pause 15
    detach
}

# The origin is recorded too. Its readers wait while a thread rebuilds the catalogue under their lock.
# The lock has nearly all the time.
scene_tinyproxy_locked_origin() {
    expect '(8[0-9]|9[0-9]|100)% of all request time'
    expect 'catalogue_lock|rwlock' 'rebuild_catalogue|keep_fresh'
    httplib_start 8 reload
    local origin=$STARTED url=http://$address/
    address=127.0.0.1:$(free_port)
    printf '%s\n' 'Listen 127.0.0.1' "Port ${address##*:}" 'MaxClients 50' 'Timeout 10' 'LogLevel Error' \
        'ReverseOnly Yes' "ReversePath \"/\" \"$url\"" >tinyproxy.conf
    serve "$address" tinyproxy -d -c tinyproxy.conf
    attach "$STARTED" -p "$origin"
    closing measured / --clients 3 --each 100 --pause 20
    detach
}

resp() {
    local word
    printf '*%d\r\n' $#
    for word; do printf '$%d\r\n%s\r\n' ${#word} "$word"; done
}

# Sets `first` and `second` to its shards.
nutcracker_start() {
    redis_start
    first=$redis
    redis_start
    second=$redis
    address=127.0.0.1:$(free_port)
    printf '%s\n' 'shop:' "  listen: $address" '  redis: true' '  hash: crc32a' '  distribution: modula' \
        '  preconnect: true' '  servers:' "   - $first:1 one" "   - $second:1 two" >nutcracker.yml
    serve "$address" nutcracker -c nutcracker.yml -a 127.0.0.1 -s "$(free_port)"
    unmeasured "$address" --request <(resp MSET a 1 b 2 c 3 d 4 e 5 f served) --until OK
    attach "$STARTED"
}

# Reads that span both shards, writes, and idle connections.
scene_nutcracker_healthy() {
    expect_no_finding
    nutcracker_start
    hold_idle "$address" 10
    resp SET item chair >basket
    meanwhile 0 measured "$address" --request basket --until OK --clients 2 --each 200 --pause 13
    measured "$address" --request <(resp MGET a b c d e f) --until served --clients 4 --each 450 --pause 6
    detach
}

# Every read spans both shards. Another client runs a long script on one of them.
scene_nutcracker_busy_shard() {
    nutcracker_start
    known_miss "$second"
    never "$first"
    resp EVAL 'for i = 1, 4e7 do end return "counted"' 0 >counting
    meanwhile 0 unmeasured "$second" --request counting --until counted --each 4 --pause 500
    measured "$address" --request <(resp MGET a b c d e f) --until served --clients 4 --each 250 --pause 8
    detach
}
