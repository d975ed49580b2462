# shellcheck shell=bash
# HTTP servers in Python and Go, each with planted causes and a healthy twin, launched and attached.

python_shop() { command=(/usr/bin/python3 "$TRUTH/../languages/shop.py"); }

go_shop() {
    GOCACHE=$PWD/go-cache go build -ldflags='-s -w' -o shop "$TRUTH/../languages/shop.go"
    command=(./shop)
}

# shop_under_load launched|attached [RARE_PATH]: of the server in `command`.
shop_under_load() {
    local address rare=()
    address=127.0.0.1:$(free_port)
    if [[ $1 == launched ]]; then
        record_server "$address" "${command[@]}" "${address#*:}"
    else
        serve "$address" "${command[@]}" "${address#*:}"
        attach "$STARTED"
    fi
    if (($# > 1)); then
        http_get_keeping "$2" >rare
        rare=(--every 50 --rare rare)
    fi
    measured "$address" --request <(http_get_keeping /) --until served --clients 4 --each 200 --pause 5 "${rare[@]}"
    detach
}

python_healthy() {
    expect_no_finding
    python_shop
    shop_under_load "$1"
}

python_lock() {
    expect 'lock' 'reload_prices'
    never 'GIL'
    python_shop
    shop_under_load "$1" /reload
}

python_gil() {
    expect 'GIL' 'render_report'
    python_shop
    shop_under_load "$1" /report
}

go_healthy() {
    expect_no_finding
    go_shop
    shop_under_load "$1"
}

# go_slow launched|attached PATH FUNCTION
go_slow() {
    expect "main\\.$3"
    never 'for a lock|take turns'
    go_shop
    shop_under_load "$1" "$2"
}

scene_python_healthy_launched() { python_healthy launched; }
scene_python_healthy_attached() { python_healthy attached; }
scene_python_lock_launched() { python_lock launched; }
scene_python_lock_attached() { python_lock attached; }
scene_python_gil_launched() { python_gil launched; }
scene_python_gil_attached() { python_gil attached; }
scene_go_healthy_launched() { go_healthy launched; }
scene_go_healthy_attached() { go_healthy attached; }
scene_go_slow_code_launched() { go_slow launched /report renderReport; }
scene_go_slow_code_attached() { go_slow attached /report renderReport; }
scene_go_blocking_call_launched() { go_slow launched /export exportOrders; }
scene_go_blocking_call_attached() { go_slow attached /export exportOrders; }
