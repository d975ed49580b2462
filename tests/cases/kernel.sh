# shellcheck shell=bash
# Causes below the program, in imported traces.

# frames FUNCTION...: a stack in the kernel, innermost first, for the event just before.
frames() {
    echo "$PREFIX <stack trace>"
    printf ' => %s\n' "$@"
}

test_the_name_of_an_object_is_never_cut() {
    local function
    function=$(printf 'long%.0s' {1..150})
    {
        at 0 0 idle && switch R app-500
        at 1 0 app-500 && futex 1000 80 2
        at 1 0 app-500 && switch S idle
        printf '\t%s\n' '1 __lll_lock_wait+0x1 (/lib/libc.so.6)' "2 $function+0x1 (/opt/app)"
        echo
        at 9 0 idle && switch R app-500
    } >trace.txt
    report trace.txt
    is '.objects[0].name' "mutex in $function"
}
