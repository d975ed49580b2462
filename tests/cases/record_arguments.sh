# shellcheck shell=bash
# A password on a command line reaches no store, however the command line is come by.

# Prints the store's command lines and titles into the file `lines`, and checks all of its bytes.
keeps_no_secret() {
    run 0 ./whywait sql run.ww 'SELECT arguments FROM processes UNION SELECT text FROM titles' --tsv
    cp out lines
    ! grep -aq Zq9 run.ww || fail 'the store holds the secret' "$(cat lines)"
    run 0 ./whywait export run.ww --format events
    lacks out Zq9
}

test_a_launched_command_and_its_children_keep_their_secrets() {
    as_user
    touch input
    local command=(sh -c 'env KEY=Zq9 true -pZq9 --password Zq9 input; sleep 0.1' --token=Zq9)
    record "${command[@]}"
    keeps_no_secret
    has lines '^sh -c <[0-9]+> --token=<[0-9]+>$' '^true -p<[0-9]+> --password <[0-9]+> input$'
    record --arguments "${command[@]}"
    run 0 ./whywait sql run.ww 'SELECT arguments FROM processes'
    has out 'true -pZq9 --password Zq9 input'
}

test_a_title_that_repeats_an_argument_keeps_its_secret() {
    as_root
    # shellcheck disable=SC2016 # perl's variables
    echo '$0 = "app: serving @ARGV"; select undef, undef, undef, 0.6' >app.pl
    record --no-preload perl app.pl Zq9
    keeps_no_secret
    has lines '^app: serving <[0-9]+>$'
}

test_a_running_process_keeps_its_secrets() {
    as_root
    mkfifo never
    sh -c 'read -r line <never' --password=Zq9 &
    until_true grep -aq Zq9 "/proc/$!/cmdline"
    record -p $! --duration 100ms
    keeps_no_secret
    has lines '^sh -c <[0-9]+> --password=<[0-9]+>$'
    record -a --duration 100ms
    keeps_no_secret
    has lines '^sh -c <[0-9]+> --password=<[0-9]+>$'
}

test_the_list_of_processes_keeps_secrets() {
    sh -c 'while :; do :; done' --password=Zq9 &
    COLUMNS=200 run 0 whywait top
    lacks out Zq9
    has out 'sh -c <1> --password=<2>'
}
