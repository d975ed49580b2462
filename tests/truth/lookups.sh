# shellcheck shell=bash
# Name look-ups, and other calls over UDP. The name server is a mock, at the far end of a wire.
SHOP=(/usr/bin/python3 "$TRUTH/lookups/lookup_shop.py")
readonly FRONT=127.0.0.1:8080

# udp_peer SIDE HOST PORT EVERY SECONDS: SIDE is near or far. The rest is for name_server.py.
udp_peer() {
    local -n inside=${1^^}
    start "${inside[@]}" /usr/bin/python3 "$TRUTH/lookups/name_server.py" "${@:2}"
    wait_until "${inside[@]}" sh -c "ss -Hlun 'sport = :$3' | grep -q ."
}

# name_server EVERY SECONDS
name_server() {
    two_networks 0
    udp_peer far "$FAR_HOST" 53 "$@"
    printf '%s\n' "nameserver $FAR_HOST" 'options timeout:1' >resolv.conf
}

# shop PATH COMMAND...: serves with the scene's resolv.conf, which nothing else sees.
shop() {
    touch resolv.conf
    serve "$FRONT" "${NEAR[@]}" unshare --mount \
        sh -c 'mount --bind resolv.conf /etc/resolv.conf && exec "$@"' - "${@:2}"
    local request=(--request "$PWD/request" --until served)
    http_get_keeping "$1" >request
    unmeasured "$FRONT" "${request[@]}" --each 2
    attach "$STARTED"
    measured "$FRONT" "${request[@]}" --clients 3 --each "${EACH:-50}" --pause 10
    detach
}

expect_slow_dns() {
    expect 'wait for DNS' '192\.0\.2\.2:53' "$@"
    never unnamed
}

scene_dns_is_slow() {
    expect_slow_dns find_stock
    name_server 40 0.2
    shop /lookup "${SHOP[@]}" - 0
}

scene_dns_is_quick() {
    expect_no_finding
    name_server 1 0
    shop /lookup "${SHOP[@]}" - 0
}

# glibc asks for both kinds of address at once, and waits out its time limit if one answer is lost.
scene_dns_loses_answers() {
    expect_slow_dns find_stock 'no answer'
    name_server 1 0
    lose near 100 'udp sport 53'
    shop /lookup "${SHOP[@]}" - 0
}

scene_dns_first_server_is_dead() {
    expect 'wait for DNS' '192\.0\.2\.3:53' 'no answer'
    never '192\.0\.2\.2'
    name_server 1 0
    sed -i '1i nameserver 192.0.2.3' resolv.conf
    EACH=2 shop /lookup "${SHOP[@]}" - 0
}

scene_dns_in_the_pool_of_node() {
    expect_slow_dns
    name_server 40 0.2
    shop /lookup node "$TRUTH/lookups/shop.js"
}

scene_dns_in_the_loop_of_node() {
    expect_slow_dns
    name_server 20 0.2
    shop /resolve node "$TRUTH/lookups/shop.js"
}

scene_dns_of_node_is_quick() {
    expect_no_finding
    name_server 1 0
    shop /resolve node "$TRUTH/lookups/shop.js"
}

scene_dns_in_go() {
    expect_slow_dns
    name_server 40 0.2
    go build -o shop "$TRUTH/lookups/shop.go"
    shop / ./shop
}

# Each request has a name of its own, so that the cache of nginx does not help.
scene_dns_in_nginx() {
    expect_slow_dns
    name_server 1 0.1
    cat >nginx.conf <<END
daemon off; pid pid; error_log stderr; events {}
http {
    access_log off; resolver $FAR_HOST ipv6=off;
    $(printf '%s_temp_path spool; ' client_body proxy fastcgi uwsgi scgi)
    server { listen $FRONT; location / { proxy_pass http://\$remote_port.\$msec.test:8081; } }
    server { listen 127.0.0.1:8081; return 200 served; }
}
END
    EACH=15 shop / nginx -e stderr -p "$PWD" -c "$PWD/nginx.conf"
}

scene_udp_peer_is_slow() {
    expect 'wait for \[::1\]:7000' ask_for_quote
    never DNS unnamed
    two_networks 0
    udp_peer near ::1 7000 20 0.2
    shop /quote "${SHOP[@]}" ::1 7000
}

scene_udp_peer_is_quick() {
    expect_no_finding
    two_networks 0
    udp_peer near ::1 7000 1 0
    shop /quote "${SHOP[@]}" ::1 7000
}

scene_udp_metrics_are_no_calls() {
    expect sleep count_and_pack
    never 8125
    two_networks 0
    udp_peer far "$FAR_HOST" 8125 1 0
    shop /count "${SHOP[@]}" "$FAR_HOST" 8125
}
