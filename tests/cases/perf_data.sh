# shellcheck shell=bash
# perf.data files that this machine's perf cannot write, made word by word.

# words NUMBER...: each as 64 bits, the lowest byte first.
words() {
    local word shift escaped=
    for word; do
        for ((shift = 0; shift < 64; shift += 8)); do printf -v escaped '%s\\x%02x' "$escaped" $((word >> shift & 255)); done
    done
    printf %b "$escaped"
}

# text STRING: padded to 16 bytes.
text() { printf %s "$1" && head -c $((16 - ${#1})) /dev/zero; }

# header TYPE WORDS: of a record of user space, with that many words after it.
header() { words $(($1 | 2 << 32 | ($2 + 1) * 8 << 48)); }

readonly TASK=$((500 << 32 | 500)) HAS_TASK_AND_TIME=6 HAS_CHAIN=32 HAS_REGISTERS=4096

# begin FIELDS REGISTERS: a pipe of cpu-clock samples, from a process that has mapped two files.
begin() {
    printf PERFILE2 && words 16
    header 64 16 && words $((1 | 128 << 32)) 0 1000000 $((HAS_TASK_AND_TIME | $1)) 0 0 0 0 0 0 "$2" 0 0 0 0 0
    header 1 6 && words $TASK 0x10000 0x1000 0 && text /none/outer
    header 1 6 && words $TASK 0x20000 0x1000 0 && text /none/inner
}

stack_is() {
    run 0 whywait report trace --view stacks --json
    is '.rows[0].stack' "tid 500;$1"
}

test_a_deferred_call_chain_joins_its_sample() {
    {
        begin $HAS_CHAIN 0
        header 9 7 && words $TASK 1000 4 -128 0xffffffff81000000 -640 77
        header 9 7 && words $TASK 2000000 4 -128 0xffffffff81000000 -640 77
        header 22 4 && words 77 2 0x20010 0x10010
    } >trace
    stack_is 'outer+0x10;[inner];[kernel]'
    has err "the kernel's functions have no names"
}

# Register 8 is the program counter on x86-64, and 32 on arm64.
test_the_registers_of_another_architecture() {
    local machine
    for machine in aarch64:inner x86_64:outer; do
        {
            begin $HAS_REGISTERS $((1 << 8 | 1 << 32))
            header 80 4 && words 6 && printf '\24\0\0\0' && text "${machine%:*}" && printf '\0\0\0\0'
            header 9 5 && words $TASK 1000 2 0x10010 0x20010
            header 9 5 && words $TASK 2000000 2 0x10010 0x20010
        } >trace
        stack_is "[${machine#*:}]"
    done
}

# overwrite BYTE WORD: in the file `trace`.
overwrite() { words "$2" | dd of=trace bs=1 seek="$1" conv=notrunc status=none; }

test_a_whole_file_of_another_tool_is_not_called_cut_short() {
    xz -dc "$TRACES/stall-perf.data.xz" >trace
    overwrite 72 $((1 << 9)) # its only feature is the CPU's id
    refuses 1 'perf did not write it' report trace
    overwrite 88 2
    refuses 1 "it is simpleperf's" report trace
}
