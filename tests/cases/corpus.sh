# shellcheck shell=bash
# What whywait says of real programs, against what it said when the .expected files were written.

# unchanged PART: checks every fourth entry from that one on, so that the parts can run side by side.
unchanged() {
    local journals=("$TESTS"/corpus/*.journal) at journal
    for ((at = $1; at < ${#journals[@]}; at += 4)); do
        journal=${journals[at]}
        "$TESTS/corpus/describe.sh" "$BUILD/whywait" "$journal" >now
        diff -u --label "${journal##*/}: expected" --label now "${journal%.journal}.expected" now >>changes || true
    done
    [[ -e changes && ! -s changes ]] ||
        fail "$(cat changes)" 'If each change is right, run: tests/corpus/expect.sh build'
}

test_the_first_quarter_of_the_corpus_is_unchanged() { unchanged 0; }
test_the_second_quarter_of_the_corpus_is_unchanged() { unchanged 1; }
test_the_third_quarter_of_the_corpus_is_unchanged() { unchanged 2; }
test_the_last_quarter_of_the_corpus_is_unchanged() { unchanged 3; }
