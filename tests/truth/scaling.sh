# shellcheck shell=bash
# Batch jobs that do not scale, each beside its cure. They need two CPUs or more.

readonly PROGRAMS=$TRUTH/scaling
readonly PYTHON=/usr/bin/python3

scene_perl_threads_one_arena() {
    expect 'lock|mutex' 'alloc|arena'
    cured_by "env MALLOC_ARENA_MAX=1 perl $PROGRAMS/words.pl" "perl $PROGRAMS/words.pl"
}

scene_xz_one_thread() {
    expect 'single thread|only thread' 'lzma'
    seq 1500000 >numbers
    cured_by 'xz -1 -T1 -c numbers' 'xz -1 -T2 --block-size=500000 -c numbers'
}

scene_compressor_is_a_serial_stage() {
    expect 'xz' 'stage|alone'
    never 'lock|mutex'
    seq 1500000 | zstd -q >numbers.zst
    cured_by "sh -c 'zstd -dc numbers.zst | xz -1 -T1'" "sh -c 'zstd -dc numbers.zst | xz -1 -T2 --block-size=500000'"
}

scene_numpy_temporaries() {
    expect 'page fault' 'smooth'
    cured_by "$PYTHON $PROGRAMS/temporaries.py" \
        "env MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=4000000000 $PYTHON $PROGRAMS/temporaries.py"
}

scene_graphicsmagick_spinning_teams() {
    expect 'spin'
    gm convert -size 200x200 plasma: picture.ppm
    # shellcheck disable=SC2016 # the job's shell expands it
    echo 'for i in $(seq "$(nproc)"); do gm benchmark -iterations 60 convert picture.ppm -blur 0x2 null: & done; wait' >job
    cured_by 'sh job' 'env OMP_WAIT_POLICY=passive sh job'
}

scene_filelock_polled() {
    expect 'lock' 'results\.lock' 'held by: python'
    cured_by "$PYTHON $PROGRAMS/results.py inside" "$PYTHON $PROGRAMS/results.py outside"
}

scene_go_channel_of_tiny_tasks() {
    expect 'hand(ed|ing).* over'
    GOCACHE=$PWD/go-cache go build -o checksums "$PROGRAMS/checksums.go"
    cured_by './checksums 1' './checksums 1000'
}

scene_java_executor_tiny_tasks() {
    expect 'hand(ed|ing).* over'
    javac -d . "$PROGRAMS/Scores.java"
    cured_by 'java Scores tasks 1' 'java Scores tasks 1000'
}

scene_java_hashtable() {
    expect 'lock|monitor' 'Hashtable|count'
    javac -d . "$PROGRAMS/Scores.java"
    cured_by 'java Scores tables shared' 'java Scores tables own'
}
