# shellcheck shell=bash
# Time that passes in the network. The server is always in the near one of two networks. Its clients
# or its peer are in the far one, which is not recorded. Each fault has a cured twin.
# shellcheck source=tests/truth/applications.sh
source "$TRUTH/applications.sh"

# networks MILLISECONDS: of a round trip. Sets `address` and `peer`.
networks() {
    two_networks $(($1 / 2))
    round_trip=$1
    address=$NEAR_HOST:8080
    peer=$FAR_HOST:8081
}

shop_start() {
    serve "$address" "${NEAR[@]}" /usr/bin/python3 "$TRUTH/network/shop.py" "$address" "$@"
    attach "$STARTED"
}

peer_start() {
    IN_NETWORK=("${FAR[@]}")
    serve "$peer" "${FAR[@]}" /usr/bin/python3 "$TRUTH/network/shop.py" "$peer" "$@"
    IN_NETWORK=("${NEAR[@]}")
}

# nginx_start LOCATION: `big` is a file of 200 kB.
nginx_start() {
    { head -c 200000 /dev/zero && echo served; } >big
    cat >nginx.conf <<END
daemon off; pid nginx.pid; error_log stderr; events {}
http {
    access_log off; root $PWD;
    $(printf '%s_temp_path temp; ' client_body proxy fastcgi uwsgi scgi)
    upstream stock { server $peer; keepalive 8; }
    server { listen $address; location / { $1 } }
}
END
    serve "$address" "${NEAR[@]}" nginx -e stderr -p "$PWD" -c "$PWD/nginx.conf"
    server=$STARTED
}

proxy_start() { nginx_start 'proxy_pass http://stock; proxy_http_version 1.1; proxy_set_header Connection "";'; }

near_clients() { measured "$address" --request <(http_get_keeping /) --until served "$@"; }

# far_clients PATH OPTION...: a server cannot see the way there and back, so that is taken off.
far_clients() {
    local request=http_get_keeping
    [[ $* != *--reconnect* ]] || request=http_get
    echo "service $address" >>expected
    "${FAR[@]}" load "$address" --request <("$request" "$1") --until served "${@:2}" |
        awk "{ printf \"%d\\n\", \$1 - $round_trip * 1000000 }" >latencies.far
    detach
}

# An answer that has not left

scene_nagle() {
    networks 100
    expect Nagle 'answers of 192.0.2.1:8080 were held for 1[34][0-9]'
    shop_start --nagle
    far_clients / --clients 2 --each 10 --pause 2
}

scene_nagle_cured() {
    networks 100
    expect_no_finding
    shop_start
    far_clients / --clients 2 --each 20 --pause 2
}

scene_nagle_in_calls() {
    networks 0
    expect "Nagle.* $peer"
    never "wait for $peer"
    peer_start
    shop_start --peer "$peer" --call-in-two
    near_clients --clients 2 --each 25 --pause 2
    detach
}

scene_calls_cured() {
    networks 0
    expect_no_finding
    peer_start
    shop_start --peer "$peer"
    near_clients --clients 2 --each 60 --pause 10
    detach
}

scene_receive_window() {
    networks 2
    expect 'slow client' "receiver's window"
    nginx_start ''
    attach "$server"
    far_clients /big --clients 2 --each 2 --window 4096 --slow-read 10
}

scene_receive_window_of_a_thread() {
    networks 2
    expect 'slow client' "receiver's window"
    shop_start --size 200000
    far_clients / --clients 2 --each 2 --window 4096 --slow-read 10
}

scene_receive_window_cured() {
    networks 0
    expect_no_finding
    nginx_start ''
    attach "$server"
    far_clients /big --each 20 --pause 50
}

# The whole answer fits the send buffer, and the server has closed long before it has left.
scene_unsent_after_the_close() {
    networks 2
    expect 'send buffer' 'slow client'
    shop_start --size 150000 --send-buffer 200000
    far_clients / --reconnect --clients 2 --each 2 --window 4096 --slow-read 10
}

scene_send_buffer() {
    networks 20
    expect 'full send buffer'
    never 'slow client'
    shop_start --size 200000 --send-buffer 12000
    far_clients / --each 8
}

scene_send_buffer_cured() {
    networks 20
    expect_no_finding
    shop_start --size 60000
    far_clients / --each 50 --pause 2
}

# TCP starts slowly, so the first answer on each connection takes several round trips.
scene_congestion_window() {
    networks 40
    expect 'network to carry' 'congestion window'
    never 'slow client'
    nginx_start ''
    attach "$server"
    far_clients /big --clients 2 --each 3 --pause 600
}

# Lost packets, and distance

WITH_DATA='tcp flags & psh == psh'

scene_loss_towards_clients() {
    networks 10
    expect 'retransmission.* clients'
    lose far 25 "$WITH_DATA"
    shop_start
    far_clients / --clients 2 --each 50 --pause 2
}

scene_loss_after_the_close() {
    networks 60
    expect 'retransmission.* clients'
    lose far 5 "$WITH_DATA"
    nginx_start 'return 200 served;'
    attach "$server"
    far_clients / --reconnect --clients 2 --each 10
}

scene_loss_cured() {
    networks 10
    expect_no_finding
    nginx_start 'return 200 served;'
    attach "$server"
    far_clients / --reconnect --clients 2 --each 50
}

scene_loss_towards_a_peer() {
    networks 0
    expect "retransmission.* $peer"
    never "wait for $peer"
    lose far 50 "$WITH_DATA"
    peer_start
    proxy_start
    attach "$server"
    near_clients --clients 4 --each 75 --pause 10
    detach
}

scene_loss_from_a_peer() {
    networks 0
    expect "retransmission.* $peer"
    never "wait for $peer"
    lose near 30 "$WITH_DATA"
    peer_start
    shop_start --peer "$peer"
    near_clients --clients 2 --each 60 --pause 10
    detach
}

# The proxy's connections are older than the recording, so no handshake is seen.
scene_distant_peer() {
    networks 150
    expect "round trip to $peer is 15[01]"
    never "wait for $peer"
    peer_start
    proxy_start
    unmeasured "$address" --request <(http_get_keeping /) --until served --clients 4
    attach "$server"
    near_clients --clients 2 --each 10 --pause 2
    detach
}

# Its ACKs come with its answers, so TCP's own smoothed round trip is as long as a call.
scene_slow_peer_nearby() {
    networks 0
    expect "wait for $peer"
    never 'round trip'
    peer_start --think 0.03
    proxy_start
    unmeasured "$address" --request <(http_get_keeping /) --until served --clients 4 --each 10
    attach "$server"
    near_clients --clients 2 --each 30 --pause 2
    detach
}

scene_slow_and_distant_peer() {
    networks 10
    expect "wait for $peer" "round trip to $peer is 1[01]"
    peer_start --think 0.15
    shop_start --peer "$peer"
    near_clients --clients 2 --each 10 --pause 2
    detach
}

# The listener

# listener_start OPTION...: gunicorn, with one worker.
listener_start() {
    gunicorn_start "$@" --bind "$address"
    attach "$STARTED"
}

# The queue holds requests for only a few milliseconds. The dropped ones come back after a second.
scene_listen_overflow() {
    networks 0
    expect "listen queue of $address overflows" 'backlog is 4, as the program asked'
    listener_start --backlog 4
    "${FAR[@]}" load "$address" --request <(http_get /wait/1) --until served --reconnect --clients 16 --pause 100 >/dev/null
    detach
}

scene_listen_overflow_cured() {
    networks 0
    never 'overflow|drop'
    listener_start --backlog 128
    "${FAR[@]}" load "$address" --request <(http_get /wait/1) --until served --reconnect --clients 16 --pause 100 >/dev/null
    detach
}

scene_listen_queue() {
    networks 10
    expect 'sleep' "in the listen queue of $address" 'backlog is 128'
    listener_start --backlog 128
    far_clients /wait/30 --reconnect --clients 5 --each 8
}

scene_listen_queue_cured() {
    networks 10
    expect_no_finding
    listener_start --backlog 128
    far_clients / --reconnect --clients 2 --each 30 --pause 10
}

# Connects. scene_calls_cured is the twin of them all.

scene_connect_refused() {
    networks 0
    expect "refused by $FAR_HOST:8082" '6 connects .* refused, which cost 20[0-9]'
    peer_start
    shop_start --peer "$peer" --reconnect --bad-replica "$FAR_HOST:8082"
    near_clients --clients 2 --each 30 --pause 10
    detach
}

scene_connect_timed_out() {
    networks 2
    expect "no answer from $FAR_HOST:8082" '6 connects .* timed out'
    lose far 1 'tcp dport 8082'
    shop_start --bad-replica "$FAR_HOST:8082"
    near_clients --clients 2 --each 30 --pause 10
    detach
}

scene_connect_with_a_lost_syn() {
    networks 0
    expect "no answer from $peer" 'SYN was sent again'
    lose far 25 'tcp flags == syn'
    peer_start
    shop_start --peer "$peer" --reconnect
    near_clients --clients 2 --each 30 --pause 10
    detach
}

scene_connection_for_each_call() {
    networks 30
    expect "$peer" '40 of the 40 requests .* open a new connection'
    never "wait for $peer"
    peer_start
    shop_start --peer "$peer" --reconnect
    near_clients --clients 2 --each 20 --pause 2
    detach
}
