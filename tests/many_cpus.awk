# Usage: awk -v cpus=64 -f many_cpus.awk
# Writes, in the events format, a made-up renderer that passes through all five levels on a machine
# of that many CPUs. Times are in milliseconds.
#
#      0  serial  main parses the scene
#    200  idle    main waits for the disk
#    300  full    a worker on each CPU traces rays
#    700  under   the workers take turns at cache_lock, a quarter of them running at a time
#   1100  over    half as many encoders again join in
#   1400  serial  the last worker has a tile left
#   1700  serial  main writes the image
function at(time, text) { printf "%dus %s\n", time * 1000, text | "sort -sn" }
function site(id, name, caller) { print "site", id, "function=" name, "file=render.c", "line=" 10 * ++lines, caller ? "caller=" caller : "" }
function samples(thread, from, to, where) {
    for (; from < to; from += 5) at(from + 0.5, "sample " thread " site=" where " weight=5000000")
}
function work(thread, cpu, from, to, where) {
    at(from, "run " thread " cpu=" cpu)
    samples(thread, from, to, where)
}
function take_turns(n,    time, turn) {
    time = 700
    for (turn = 700 + n % 4 * 25; turn < 1100; turn += 100) {
        if (turn > time) {
            at(time, "block w" n " cache_lock site=lookup")
            at(turn, "wake w" n " by=w" (n + cpus - 1) % cpus " site=lookup")
        }
        work("w" n, n, turn, time = turn + 25, "decode")
    }
    if (time < 1100) {
        at(time, "block w" n " cache_lock site=lookup")
        at(1100, "wake w" n " by=w" (cpus - 1) " site=lookup")
    }
}
function share_cpu(n,    time) {
    at(1100, "start e" n " by=main cpu=" n " behind=w" n)
    for (time = 1100; time < 1400; time += 50) {
        work("w" n, n, time, time + 25, "denoise")
        at(time + 25, "preempt w" n " cpu=" n " behind=e" n)
        work("e" n, n, time + 25, time + 50, "deflate")
        at(time + 50, time < 1350 ? "preempt e" n " cpu=" n " behind=w" n : "exit e" n)
    }
}
function worker(n,    bend) {
    at(300, "start w" n " by=main")
    bend = 420 + n * 37 % 9 * 20
    work("w" n, n, 300, bend, "intersect")
    samples("w" n, bend, 700, "shade")
    take_turns(n)
    if (n < cpus / 2) share_cpu(n)
    else work("w" n, n, 1100, 1400, "denoise")
    if (n == cpus - 1) samples("w" n, 1400, 1700, "refract")
    at(n == cpus - 1 ? 1700 : 1400, "exit w" n)
}
BEGIN {
    print "whywait-events 1\ncpus " cpus
    print "process p pid=4000 command=render\nthread main name=render tid=4000 process=p main=1"
    print "object cache_lock kind=mutex\nobject textures kind=file name=textures.bin\nobject tiles kind=join name=\"join workers\""
    site("main", "main"); site("parse", "parse_scene", "main"); site("load", "load_textures", "main")
    site("join", "finish_tiles", "main"); site("write", "write_image", "main")
    site("worker", "tile_worker"); site("trace", "trace_ray", "worker"); site("intersect", "intersect_bvh", "trace")
    site("shade", "shade", "trace"); site("refract", "refract", "shade"); site("lookup", "lookup_texture", "shade")
    site("decode", "decode_texture", "lookup"); site("denoise", "denoise", "worker")
    site("encoder", "encoder_loop"); site("deflate", "deflate_rows", "encoder")
    for (n = 0; n < cpus; n++) print "thread w" n, "name=render tid=" 4001 + n, "process=p"
    for (n = 0; n < cpus / 2; n++) print "thread e" n, "name=render tid=" 4001 + cpus + n, "process=p"
    fflush()
    work("main", 0, 0, 200, "parse")
    at(200, "block main textures site=load"); at(300, "wake main cause=disk")
    at(300, "run main cpu=0"); at(300, "block main tiles site=join")
    for (n = 0; n < cpus; n++) worker(n)
    at(1700, "wake main by=w" cpus - 1); work("main", 0, 1700, 1900, "write"); at(1900, "exit main")
}
