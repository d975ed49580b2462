# shellcheck shell=bash

# fetch_jdk VERSION: sets `jdk` to the folder of one from conda-forge, which needs micromamba.
fetch_jdk() {
    jdk=$BUILD/truth/jdk-$1
    [[ -x $jdk/bin/java ]] || micromamba create --yes --quiet --prefix "$jdk" --channel conda-forge "openjdk=$1"
}

# compile_java FOLDER [CLASS]: puts the classes of Waits, or of that one, there. They are compiled once
# for each build, since javac is slow to start.
compile_java() {
    local name=${2:-Waits}
    local classes=$BUILD/classes/$name source=$TESTS/languages/$name.java
    mkdir -p "$classes"
    flock "$classes" make -s -f - <<<"$classes/$name.class: $source; javac -g -d $classes $source"
    cp "$classes"/* "$1"
}
