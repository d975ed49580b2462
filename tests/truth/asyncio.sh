# shellcheck shell=bash
# Servers on asyncio, in every version of CPython that is read, and Python's collector and Ruby's
# global lock. Interpreters other than Debian's come from conda-forge, and need micromamba.
# shellcheck source=tests/truth/applications.sh
source "$TRUTH/applications.sh"
export PYTHONPATH=$TRUTH/asyncio PYTHONDONTWRITEBYTECODE=1
port=$(free_port)
front=127.0.0.1:$port
readonly LIBRARIES=(aiohttp asyncpg fastapi-core uvicorn uvloop)
PREFIX=()

# use_python VERSION [PACKAGE...]: sets `python`. Interpreters are kept, since they are slow to get.
use_python() {
    local root=$BUILD/truth/python-$1${2:+-with-$2}
    python=$root/bin/python3
    [[ -x $python ]] || micromamba create --yes --quiet --prefix "$root" --channel conda-forge "python=$1" "python_abi=$1=*_cp${1/./}" "${@:2}"
}

# shop COMMAND...: starts a server, warms it up and attaches to it.
shop() {
    serve "$front" "${PREFIX[@]}" env "$@"
    unmeasured "$front" --request <(http_get_keeping "${path:-/}") --until served --clients 2 --each 2
    attach "$(pgrep --session "$STARTED" --newest)"
}

visit() {
    measured "$front" --request <(http_get_keeping "${path:-/}") --until served "$@"
    detach
}

# Nine in ten of the requests that the clients found to be slow must have the right holder, and at
# most one in fifty a wrong one.
count_holders() {
    local planted right wrong
    never decoy
    visit --clients 4 --each 130 --pause 10
    planted=$(cat latencies* | awk '$1 >= 30e6' | wc -l)
    read -r right wrong < <(whywait sql run.ww --json -- "$(cat "$TRUTH/asyncio/holders.sql")" | jq -r '.[0] | "\(.right) \(.wrong)"')
    echo "timed $planted slow requests: $right with the right holder, and $wrong with a wrong one" >>expected
    ((planted > 0 && 10 * right >= 9 * planted)) || echo 'fault too few holders are right' >>expected
    ((50 * wrong <= planted)) || echo 'fault too many holders are wrong' >>expected
}

# holders_on_streams VERSION [VARIABLE...]: the lock is held in four ways in turn.
holders_on_streams() {
    expect 'asyncio.Lock' convert refresh_
    use_python "$1"
    shop MODE=mixed "${@:2}" "$python" "$TRUTH/asyncio/streams_shop.py" "$port"
    count_holders
}

scene_asyncio_holders_3_10() { holders_on_streams 3.10; }
scene_asyncio_holders_3_11() { holders_on_streams 3.11; }
scene_asyncio_holders_3_12() { holders_on_streams 3.12; }
scene_asyncio_holders_3_13() { holders_on_streams 3.13; }
scene_asyncio_holders_3_14() { holders_on_streams 3.14; }
scene_asyncio_holders_3_15() { holders_on_streams 3.15; }
scene_asyncio_holders_in_a_crowd_3_11() { holders_on_streams 3.11 IDLE_TASKS=10000; }
scene_asyncio_holders_in_a_crowd_3_14() { holders_on_streams 3.14 IDLE_TASKS=10000; }

scene_asyncio_holders_in_container() {
    PREFIX=(unshare --pid --fork --mount-proc)
    holders_on_streams 3.10
}

scene_asyncio_lock_cured() {
    expect_no_finding
    shop MODE=block CURED=1 /usr/bin/python3 "$TRUTH/asyncio/streams_shop.py" "$port"
    visit --clients 4 --each 150 --pause 10
}

scene_aiohttp_lock() {
    expect 'asyncio.Lock' show_price refresh_
    shop MODE=mixed /usr/bin/python3 "$TRUTH/asyncio/aiohttp_shop.py" "$port"
    count_holders
}

scene_aiohttp_semaphore() {
    expect 'asyncio.Semaphore' convert sleep
    never decoy
    use_python 3.15 aiohttp
    shop MODE=slots "$python" "$TRUTH/asyncio/aiohttp_shop.py" "$port"
    visit --clients 16 --each 30
}

# connector [VARIABLE...]: each request calls a peer that answers in 10 ms.
connector() {
    local peer
    peer=$(free_port)
    serve "127.0.0.1:$peer" env MODE=slots CURED=1 /usr/bin/python3 "$TRUTH/asyncio/streams_shop.py" "$peer"
    shop MODE=none "$@" /usr/bin/python3 "$TRUTH/asyncio/aiohttp_shop.py" "$port" "$peer"
    visit --clients 12 --each 40
}

scene_aiohttp_connector() {
    expect TCPConnector fetch_stock
    connector
}

scene_aiohttp_connector_cured() {
    never 'pool|TCPConnector|limit:'
    connector CURED=1
}

# asgi LOOP [VARIABLE...]
asgi() {
    use_python 3.10 "${LIBRARIES[@]}"
    shop "${@:2}" "$python" -m uvicorn --host 127.0.0.1 --port "$port" --loop "$1" --no-access-log asgi_shop:app
}

scene_fastapi_lock() {
    expect 'asyncio.Lock' show_price refresh_
    shop MODE=mixed uvicorn --host 127.0.0.1 --port "$port" --no-access-log asgi_shop:app
    count_holders
}

scene_fastapi_lock_on_uvloop() {
    expect 'asyncio.Lock' show_price refresh_
    asgi uvloop MODE=mixed
    count_holders
}

# pool LOOP [VARIABLE...]: a task in the background keeps the pool's only connection.
pool() {
    local programs=(/usr/lib/postgresql/*/bin) database
    database=$(free_port)
    path=/account
    "${AS_NOBODY[@]}" "${programs[-1]}/initdb" --no-sync --auth=trust -U postgres data >/dev/null
    start "${AS_NOBODY[@]}" "${programs[-1]}/postgres" -D data -h 127.0.0.1 -p "$database" -k "$PWD" -F
    wait_until "${programs[-1]}/pg_isready" -q -h 127.0.0.1 -p "$database"
    asgi "$@" MODE=none "PGPORT=$database"
}

scene_asyncpg_pool() {
    expect 'asyncpg.Pool' refresh_ledger
    pool asyncio
    count_holders
}

scene_asyncpg_pool_on_uvloop() {
    expect 'asyncpg.Pool' refresh_ledger
    pool uvloop
    count_holders
}

scene_asyncpg_pool_cured() {
    expect_no_finding
    pool uvloop CURED=1
    visit --clients 2 --each 120 --pause 20
}

# The other threads wait for the GIL meanwhile, and the line that allocates is not at fault.
scene_python_collector_in_server() {
    expect 'garbage collector.*CPython'
    never 'GIL holds|wait for a lock|remember'
    shop /usr/bin/python3 "$TRUTH/asyncio/hoarding_shop.py" "$port"
    visit --clients 4 --each 300 --pause 5
}

# ruby_shop ROUNDS: one request in 40 of the first client's computes for that many rounds.
ruby_shop() {
    cat >config.ru <<END
run ->(env) { (1..$1).sum { |n| n.to_s.size } if env['PATH_INFO'] == '/report'; [200, {'Content-Length' => '6'}, ['served']] }
END
    shop puma --bind "tcp://$front" --threads 8:8 --environment production config.ru
    visit --rare <(http_get_keeping /report) --every 40 --clients 6 --each 200 --pause 5
}

scene_puma_global_lock() {
    expect "Ruby's global lock" 'runs in'
    never 'time-out'
    ruby_shop 3_000_000
}

scene_puma_global_lock_cured() {
    expect_no_finding
    ruby_shop 10
}
