#!/bin/sh
# Usage: manual.sh WHYWAIT
# Prints the manual page. Commands, options and keys come from the program, so they cannot drift.
set -eu
whywait=$1

verbatim() {
    echo .nf
    sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e 's/^/\\\&/'
    echo .fi
}

# part TITLE [COMMAND]: that paragraph of the help.
part() {
    title=$1
    shift
    "$whywait" "$@" --help | sed -n "/^$title:/,/^\$/s/^  //p"
}

# Each line is a term, two spaces or more, and its meaning.
terms() {
    sed -E -e 's/\\/\\e/g' -e 's/-/\\-/g' -e 's/^(.*[^ ])  +(.*)/.TP\n\\fB\1\\fR\n\\\&\2/'
}

cat <<END
.TH WHYWAIT 1 "" "$("$whywait" --version)"
.SH NAME
whywait \\- tell why a threaded Linux program waited
.SH SYNOPSIS
$(part Usage | grep '^whywait' | verbatim)
.SH DESCRIPTION
whywait records a program, or reads a trace from ftrace or perf, and shows each thread's timeline,
the concurrency level and the critical path, down to the lock and the source line at fault.
.PP
TRACE is a store (.ww), a trace.dat, a perf.data, or text from tracefs, trace\\-cmd, perf script or
atrace. It may be compressed, and \\- is standard input.
.SH VIEWER
$(part Options | terms)
.PP
$("$whywait" --keys | verbatim)
END
for command in $(part Usage | sed -n 's/^whywait \([a-z][a-z]*\).*/\1/p'); do
    echo ".SH $command" | tr '[:lower:]' '[:upper:]'
    part Usage "$command" | sed -n 's/^  *\(.\)\(.*\)/\u\1\2./p'
    { part Options "$command" && part Views "$command"; } | terms
    echo .PP
    part Examples "$command" | verbatim
done
cat <<'END'
.SH EXIT STATUS
0 when done, 1 for bad input or a failure, 2 for bad usage. record passes on its command's.
.SH ENVIRONMENT
.TP
.B XDG_CACHE_HOME
Raw traces are imported once, into its folder whywait.
.TP
.B XDG_STATE_HOME
Bookmarks are kept in its folder whywait.
.TP
.B WHYWAIT_THREADS
How many threads to work on; by default one a CPU, up to 8.
.TP
.BR NO_COLOR ", " EDITOR ", " TMPDIR
As usual.
.SH SEE ALSO
.BR perf\-sched (1),
.BR trace\-cmd (1),
and the pages in share/doc/whywait.
END
