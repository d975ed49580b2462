# shellcheck shell=bash
# Brokers and queues of jobs: NATS, Mosquitto, beanstalkd and Gearman.
# shellcheck source=tests/truth/bystanders.sh
source "$TRUTH/bystanders.sh"

# nats_start PREFIX...
nats_start() {
    address=127.0.0.1:$(free_port)
    serve "$address" "$@" nats-server --addr 127.0.0.1 --port "${address##*:}"
    server=$STARTED
    printf 'CONNECT {"verbose":false}\r\nPING\r\n' >login
    printf 'PUB orders 5\r\nhello\r\nPING\r\n' >publish
    printf 'CONNECT {"verbose":false}\r\nSUB orders 1\r\n' >subscribe
}

nats_publish() { "$1" "$address" --greeting --setup login --request publish --until PONG "${@:2}"; }

scene_nats_healthy() {
    expect_no_finding
    nats_start
    for _ in 1 2 3; do stay_connected "$address" subscribe; done
    stay_connected "$address" login
    attach "$server"
    meanwhile 0.5 nats_publish timed --each 4 --pause 600
    nats_publish timed --clients 4 --each 300 --pause 10
    detach
}

scene_nats_quota() {
    expect quota 'whywait-truth-'
    # shellcheck source=tests/truth/kernel.sh
    source "$TRUTH/kernel.sh"
    limit_cpu 5000
    nats_start "${IN_CGROUP[@]}"
    for _ in 1 2 3; do stay_connected "$address" subscribe; done
    attach "$server"
    nats_publish timed --clients 8 --each 400 --pause 2
    detach
}

# mosquitto_start SETTING...
mosquitto_start() {
    address=127.0.0.1:$(free_port)
    printf '%s\n' "listener ${address##*:} 127.0.0.1" 'allow_anonymous true' 'user root' 'set_tcp_nodelay true' \
        "$@" >mosquitto.conf
    serve "$address" mosquitto -c mosquitto.conf
    server=$STARTED
    unhex 100C0004 "$(hex MQTT)" 0402003C0000 >login
    unhex 320D0004 "$(hex heat)" 0001 "$(hex 21.50)" >publish
    unhex C000 >ping
    { cat login && unhex 820900010004 "$(hex heat)" 00; } >subscribe
}

# An acknowledgement begins with the byte of '@'.
mosquitto_publish() { "$1" "$address" --setup login --request publish --until @ "${@:2}"; }

scene_mosquitto_healthy() {
    expect_no_finding
    mosquitto_start
    for _ in 1 2 3; do stay_connected "$address" subscribe; done
    attach "$server"
    meanwhile 0.1 timed "$address" --setup login --request ping --until $'\xD0' --clients 10 --each 3 --pause 900
    meanwhile 1 mosquitto_publish timed --clients 5 --each 2 --pause 300
    mosquitto_publish timed --clients 6 --each 150 --pause 20
    detach
}

# The only thread writes out all retained messages every other second.
scene_mosquitto_autosave() {
    expect 'persist|save|sync|writ|mosquitto\.db'
    never '\block' 'quota'
    mosquitto_start 'persistence true' "persistence_location $PWD/" 'autosave_interval 1'
    "$TRUTH/shops/peer.pl" retain "$address"
    attach "$server"
    mosquitto_publish measured --clients 6 --each 150 --pause 20
    detach
}

# beanstalkd_start COMMAND...
beanstalkd_start() {
    address=127.0.0.1:$(free_port)
    serve "$address" "$@" -l 127.0.0.1 -p "${address##*:}"
    server=$STARTED
    printf 'put 0 0 60 5\r\nhello\r\n' >put
}

scene_beanstalkd_healthy() {
    expect_no_finding
    beanstalkd_start beanstalkd
    for _ in 1 2 3; do start "$TRUTH/shops/peer.pl" reserve "$address"; done
    printf 'stats\r\n' >stats
    stay_connected "$address" <(printf 'watch rare\r\nignore default\r\nreserve\r\n')
    attach "$server"
    meanwhile 0.1 timed "$address" --request stats --until uptime --each 5 --pause 500
    timed "$address" --request put --until INSERTED --clients 2 --each 40 --pause 20
    sleep 0.6
    timed "$address" --request put --until INSERTED --clients 3 --each 30 --pause 50
    detach
}

scene_beanstalkd_slow_sync() {
    expect 'sync'
    cc -shared -fPIC -g -o slow_sync.so "$TRUTH/slow_sync.c"
    beanstalkd_start env "LD_PRELOAD=$PWD/slow_sync.so" beanstalkd -b . -f 0
    attach "$server"
    measured "$address" --request put --until INSERTED --clients 4 --each 30 --pause 10
    detach
}

# gearman_job TYPE DATA: 7 waits for the result, and 18 only until the job is queued.
gearman_job() { unhex 00524551 "$(printf %08X%08X "$1" $((${#2} + 8)))" "$(hex resize)0000" "$(hex "$2")"; }

# gearman_start WORKERS OPTION...: the workers are recorded along with the server.
gearman_start() {
    address=127.0.0.1:$(free_port)
    # shellcheck disable=SC2016 # the inner shell expands them
    serve "$address" bash -c 'gearmand "${@:3}" & sleep 0.4; for _ in $(seq "$1"); do "$0" work "$2" & done; wait' \
        "$TRUTH/shops/peer.pl" "$1" "$address" --listen 127.0.0.1 --port "${address##*:}" \
        --log-file stderr --pid-file gearmand.pid --threads 2 "${@:2}"
    server=$STARTED
    gearman_job 7 icon >small
    gearman_job 7 poster >large
    gearman_job 18 icon >later
    unmeasured "$address" --request small --until served --each 5
}

# Idle workers wait for their next jobs.
scene_gearman_healthy() {
    expect_no_finding
    gearman_start 3
    echo status >status
    attach "$server"
    meanwhile 0.1 timed "$address" --request later --until H: --each 25 --pause 100
    meanwhile 0.1 timed "$address" --request status --until . --each 5 --pause 500
    timed "$address" --request small --until served --clients 3 --each 100 --pause 30
    detach
}

# The only worker sleeps for 300 ms in a few jobs, and all clients wait for it.
scene_gearman_slow_worker() {
    known_miss 'peer\.pl|perl' 'sleep'
    gearman_start 1
    attach "$server"
    timed "$address" --request small --rare large --every 20 --until served --clients 4 --each 80 --pause 20
    detach
}

lock_database() { sqlite3 "$1" '.timeout 2000' 'BEGIN EXCLUSIVE' '.shell sleep 0.5' 'COMMIT'; }

# Another program locks the file of the persistent queue, and SQLite sleeps and tries again.
scene_gearman_locked_queue() {
    expect 'sqlite' 'sleep|lock|busy'
    never 'not seen'
    local folder
    folder=$(mktemp -d /dev/shm/whywait-truth.XXXXXX)
    at_end rm -r "$folder"
    gearman_start 1 --queue-type libsqlite3 --libsqlite3-db "$folder/queue.db"
    attach "$server"
    meanwhile 0.6 lock_database "$folder/queue.db"
    meanwhile 2 lock_database "$folder/queue.db"
    timed "$address" --request later --until H: --clients 3 --each 70 --pause 30
    detach
}
