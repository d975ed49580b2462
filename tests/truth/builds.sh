# shellcheck shell=bash
# Builds, pipelines and paced loops. Each has a cure, which is run and timed too.

# functions FIRST LAST: C or C++ that takes a compiler about 4 ms a function.
functions() {
    seq "$1" "$2" | sed 's/.*/int f&(int *a, int n) { int s = 0; while (n--) s += a[n] * & ^ s >> 3; return s; }/'
}

# ninja_file POOL SOURCE...: with as many flags as a large project has.
ninja_file() {
    local source
    echo "flags = -O2 $(seq -f "-I$PWD/third_party/library_number_%g/include" 40 | xargs)"
    printf 'pool compilers\n  depth = %s\n' "$1"
    # shellcheck disable=SC2016 # ninja expands them
    printf 'rule cxx\n  command = g++ $flags -c $in -o $out\n  pool = compilers\n'
    for source in "${@:2}"; do echo "build ${source%.cc}.o: cxx ../src/$source"; done
}

# ninja_builds: `sh build FOLDER` then builds there from nothing.
ninja_builds() {
    mkdir src before after
    # shellcheck disable=SC2016 # the script expands it
    echo 'rm -f "$1"/*.o; exec ninja -j2 -C "$1"' >build
}

scene_ninja_one_long_file() {
    expect 'cc1plus bindings\.cc' 'alone'
    never 'one job at a time'
    ninja_builds
    for part in 1 2 3 4; do functions 1 15 >"src/part$part.cc"; done
    functions 1 500 >src/bindings.cc
    functions 1 250 >src/half1.cc
    functions 251 500 >src/half2.cc
    ninja_file 2 part{1..4}.cc bindings.cc >before/build.ninja
    ninja_file 2 part{1..4}.cc half{1,2}.cc >after/build.ninja
    cured_by 'sh build before' 'sh build after'
}

scene_ninja_pool_of_one() {
    expect 'ninja starts one job at a time'
    ninja_builds
    for part in {1..12}; do functions 1 25 >"src/part$part.cc"; done
    ninja_file 1 part{1..12}.cc >before/build.ninja
    ninja_file 2 part{1..12}.cc >after/build.ninja
    cured_by 'sh build before' 'sh build after'
}

scene_cargo_with_one_job() {
    expect 'cargo starts one job at a time' 'rustc .*part\d/src/lib\.rs'
    printf '[workspace]\nmembers = ["part*"]\n' >Cargo.toml
    for part in {1..6}; do
        mkdir -p "part$part/src"
        printf '[package]\nname = "part%s"\nversion = "0.1.0"\n' "$part" >"part$part/Cargo.toml"
        seq 250 | sed 's/.*/pub fn f&(a: \&[u32]) -> u32 { a.iter().map(|x| x ^ &).sum() }/' >"part$part/src/lib.rs"
    done
    # shellcheck disable=SC2016 # the script expands it
    echo 'rm -rf target; exec cargo check --offline -q -j "$1"' >build
    cured_by 'sh build 1' 'sh build 2'
}

logs() { for day in {1..8}; do seq "$day" 3 1200000 >"day$day.log"; done; }

scene_xargs_without_processes() {
    expect 'xargs starts one job at a time' 'bzip2 day\d\.log'
    logs
    ls ./*.log >list
    cured_by 'xargs -a list -n1 bzip2 -kf' 'xargs -a list -n1 -P2 bzip2 -kf'
}

scene_script_of_pipelines() {
    expect 'bash starts one job at a time'
    logs
    # shellcheck disable=SC2016 # the scripts expand them
    echo 'for f in *.log; do rev "$f" | sort --parallel=1 | md5sum; done' >one_by_one
    sed 's/; done/ \& done; wait/' one_by_one >together
    cured_by 'bash one_by_one' 'bash together'
}

scene_tar_behind_its_compressor() {
    expect 'gzip'
    never 'one job at a time' 'lock'
    logs
    cured_by 'tar -czf all.tgz day1.log day2.log day3.log day4.log day5.log day6.log' \
        'tar -I pigz -cf all.tgz day1.log day2.log day3.log day4.log day5.log day6.log'
}

# on_time_by 'COMMAND' 'CURED COMMAND': each writes its longest gap between rounds to the file gap,
# in ms. The cure must halve that, and its run must have no finding.
on_time_by() {
    local before after
    record -- sh -c "$1"
    before=$(<gap)
    whywait record -o cured.ww -- sh -c "$2"
    after=$(<gap)
    echo "timed a gap of $before ms, and of $after ms when cured" >>expected
    ((after * 2 <= before)) || echo 'fault the cure gains too little' >>expected
    if whywait report --json cured.ww | jq -e '.findings[0]'; then
        echo 'fault the cured run has a finding too' >>expected
    fi
}

scene_python_game_waits_for_a_command() {
    expect 'loop is held up' 'every 33\.3' 'take_screenshot'
    seq 1000000 >screen
    on_time_by "/usr/bin/python3 $TRUTH/loops/game.py wait" "/usr/bin/python3 $TRUTH/loops/game.py go-on"
}

scene_java_mixer_behind_a_lock() {
    expect 'mixer.s loop is held up|mixer runs every' 'loadPlaylist'
    javac -d . "$TRUTH/loops/Mixer.java"
    on_time_by 'java Mixer inside' 'java Mixer outside'
}

scene_ffmpeg_live_behind_its_reader() {
    expect 'ffmpeg.*loop is held up' 'rotate_segment'
    never 'av_usleep'
    ffmpeg -v error -f lavfi -i testsrc=d=3:s=320x240:r=25 -c:v mpeg4 clip.mp4
    local live="ffmpeg -v error -nostdin -re -i clip.mp4 -f rawvideo - | /usr/bin/python3 $TRUTH/loops/archive.py"
    on_time_by "$live wait" "$live go-on"
}
