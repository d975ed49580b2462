# shellcheck shell=bash
# Predictions against real re-runs. Both runs are recorded, and each figure is the median of seven.

hits=0
pairs=0

# pair 'BEFORE' 'WHATIF OPTIONS' 'AFTER'
pair() {
    local predicted real miss
    rm -f recorded predicted real
    for _ in 1 2 3 4 5 6 7; do
        # shellcheck disable=SC2086 # each is several words
        {
            whywait record --force -o before.ww -- $1 >/dev/null
            whywait whatif before.ww --json $2 >answer
            jq .recorded_ns answer >>recorded
            jq .predicted_ns answer >>predicted
            whywait record --force -o after.ww -- $3 >/dev/null
            whywait report after.ww --json | jq '.end_ns - .start_ns' >>real
        } 2>/dev/null
    done
    predicted=$(median <predicted)
    real=$(median <real)
    miss=$(calculate "100 * ($predicted / $real - 1)" 0)
    pairs=$((pairs + 1))
    ((${miss#-} > 10)) || hits=$((hits + 1))
    printf '| %-34s | %-26s | %6s | %9s | %6s | %+4d%% |\n' "${1/taskset -c 0/1 CPU:}" "$2" \
        "$(calculate "$(median <recorded) / 1e6" 0)" \
        "$(calculate "$predicted / 1e6" 0)" "$(calculate "$real / 1e6" 0)" "$miss"
}

PATH=$BUILD/examples:$PATH
seq 2500000 >numbers
one='taskset -c 0'
two='taskset -c 0,1'
printf '| %-34s | %-26s | %6s | %9s | %6s | %5s |\n' Recorded Asked 'Was ms' Predicted Re-run Error
pair hot_lock '--without ledger_lock' 'hot_lock fixed'
pair chained_stall '--without poll' 'chained_stall fixed'
pair imbalance '--faster solver-1=1.5' 'imbalance fixed'
pair serial '--faster prepare=4' 'serial faster'
pair journal '--without file' 'journal fixed'
pair crowd '--cpus 1' "$one crowd"
pair "$one imbalance" '--cpus 2' imbalance
pair "$one serial" '--cpus 2' serial
pair "$one hot_lock" '--cpus 2' hot_lock
pair "$one pigz -p2 -c numbers" '--cpus 2' "$two pigz -p2 -c numbers"
pair "$one xz -1 -T2 -c numbers" '--cpus 2' "$two xz -1 -T2 -c numbers"
verdict "pairs that miss by over 10%, of $pairs" $((pairs - hits)) $((pairs / 10)) ''
