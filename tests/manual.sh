# shellcheck shell=bash
# Runs what the manual says, from its own pages. A block's language says what is done with it:
#
#     sh        each line is run, and must succeed and give something
#     console   each line that begins with "$ " is run, and the lines under it must be in its output,
#               in that order. "..." stands for any lines, or for the rest of a line
#     events    it is imported, and no line may be refused
#     sql       each statement is run, and must give rows
#
# Every command starts in a fresh copy of the folder "given", which has the files that the pages name.

ROOT=$(cd "$TESTS/.." && pwd)
readonly PAGES=("$ROOT/README.md" "$ROOT"/docs/*.md)

# blocks LANGUAGE: their lines, with continued ones joined.
blocks() {
    awk -v wanted="\`\`\`$1" '
        /^```/ { inside = $0 == wanted; next }
        inside && sub(/\\$/, "") { printf "%s", $0; next }
        inside' "${PAGES[@]}"
}

# The lines of sh blocks, without their comments and each once.
manual_commands() { blocks sh | sed -E 's/ +# .*//; /^$/d' | sort -u; }

export BUILDS='^(sudo )?make\b'
export NEEDS_RECORDING='(whywait (record|top|symbols)|perf record)\b'

# as_typed COMMAND: leaves its output in the files out and err, and what it wrote in the folder "here".
as_typed() {
    rm -rf here
    cp -a given here
    find here -type f -exec touch -d yesterday {} +
    [[ ! $1 =~ ^whywait\ import\ .*-o\ (.*) ]] || rm -f "here/${BASH_REMATCH[1]}"
    (cd here && bash -o pipefail -c "sudo() { \"\$@\"; }; $1") >out 2>err </dev/null ||
        fail "the manual's command failed: $1" "$(cat out err)"
}

# gives_something COMMAND: it prints more than a heading, or writes a file.
gives_something() {
    as_typed "$1"
    (($(wc -l <out) > 2)) || [[ $(find here -type f -mmin -60) ]] ||
        fail "the manual's command gave nothing: $1" "$(cat out err)"
}
