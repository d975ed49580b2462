# shellcheck shell=bash
# The kernel's own mechanisms, and file systems other than ext4. Each cause has a cured twin.

build_mechanisms() {
    cc -g -O1 -D_GNU_SOURCE -pthread -o mechanisms "$TRUTH/../examples/kernel_mechanisms.c"
}

# mechanism NAME [fixed]
mechanism() {
    build_mechanisms
    record -- ./mechanisms "$@"
}

scene_descriptor_table_grows() {
    expect 'table of file descriptors' RCU open_descriptors
    mechanism descriptors
}

scene_descriptor_table_grown_early() {
    expect_no_finding
    mechanism descriptors fixed
}

scene_rcu_grace_periods() {
    expect 'RCU grace period' membarrier publish_changes
    mechanism rcu
}

scene_rcu_not_waited_for() {
    expect_no_finding
    mechanism rcu fixed
}

# file_system TYPE SIZE: makes one on a loop device that bypasses the cache of its image. ON_DEVICE
# is a prefix that mounts it where nobody else sees, and runs a command there. So each use finds
# the file system cold.
file_system() {
    local device
    truncate -s "$2" disk.img
    "mkfs.$1" -q disk.img
    device=$(losetup --direct-io=on --find --show disk.img)
    at_end losetup --detach "$device"
    mkdir disk
    ON_DEVICE=(unshare --mount sh -c "mount -o noatime $device disk && cd disk && exec \"\$@\"" -)
}

# record_on_device PREPARATION COMMAND...: the first is a line of shell, which is not recorded.
# The command has one CPU, since it could not use a second.
record_on_device() {
    "${ON_DEVICE[@]}" sh -c "$1; exec \"\$@\"" - whywait record -o "$PWD/run.ww" -- taskset -c 0 "${@:2}"
}

# many_files TYPE
many_files() {
    file_system "$1" 600M
    # shellcheck disable=SC2016 # for the inner shell
    "${ON_DEVICE[@]}" bash -c 'for d in {1..300}; do mkdir $d; touch $d/file-with-a-long-name-{1..60}; done'
}

scene_xfs_metadata_is_cold() {
    expect 'for the disk' metadata
    never 'kernel lock' 'not seen'
    many_files xfs
    record_on_device true du -s .
}

scene_xfs_metadata_is_cached() {
    expect_no_finding
    many_files xfs
    record_on_device 'du -s .' du -s .
}

# btrfs_of_size SIZE: a small one has little room for metadata, and flushes to reserve more.
btrfs_of_size() {
    file_system btrfs "$1"
    # shellcheck disable=SC2016 # for perl
    record_on_device true perl -e 'for (1 .. 6000) {
        open my $file, ">", $_ or die;
        print $file map { chr(97 + rand 26) } 1 .. 1500 }'
}

scene_btrfs_reservations() {
    expect 'for the disk' Btrfs reservation
    btrfs_of_size 300M
}

scene_btrfs_with_room() {
    expect_no_finding
    btrfs_of_size 20G
}

# on_overlay PREPARATION: the layers lie on two file systems, as those of a container may.
on_overlay() {
    build_mechanisms
    file_system ext4 100M
    "${ON_DEVICE[@]}" sh -c 'head -c 16M /dev/urandom >data'
    mkdir upper work merged
    record_on_device "mount -t overlay -o lowerdir=$PWD/disk,upperdir=$PWD/upper,workdir=$PWD/work none $PWD/merged &&
        cd $PWD/merged && $1" "$PWD/mechanisms" mapped
}

scene_major_faults_on_overlayfs() {
    expect 'major page fault on [^ ]*/merged/data' scan_mapped_file
    on_overlay true
}

scene_cached_file_on_overlayfs() {
    expect_no_finding
    on_overlay 'cksum data'
}

scene_page_faults_in_a_run() {
    expect 'page faults' build_tables
    mechanism faults
}

scene_memory_that_is_kept() {
    expect_no_finding
    mechanism faults fixed
}

scene_fork_of_a_large_process() {
    expect 'page tables' 'copies at a fork' run_helper
    mechanism fork
}

scene_spawn_from_a_large_process() {
    expect_no_finding
    mechanism fork fixed
}

# redis_with_keys: about 800 MB of them.
redis_with_keys() {
    port=$(free_port)
    serve "127.0.0.1:$port" redis-server --bind 127.0.0.1 --port "$port" --save '' --enable-debug-command yes
    redis-cli -p "$port" debug populate 100000 key 8000
    attach "$STARTED"
}

scene_redis_forks_to_save() {
    expect 'page tables' 'copies at a fork'
    redis_with_keys
    # Each child is stopped at once, so that only the fork costs anything.
    meanwhile 0.2 sh -c "for _ in \$(seq 20); do
        printf 'config set appendonly yes\\nconfig set appendonly no\\n' | redis-cli -p $port; sleep 0.1; done"
    unmeasured "127.0.0.1:$port" --request <(printf 'PING\r\n') --until PONG --clients 4 --each 600 --pause 4
    detach
}
