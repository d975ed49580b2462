# shellcheck shell=bash
# An emulated machine in the folder $GUEST. It boots from files/, runs scenes.sh and leaves results/.

# Generous, since the emulator may get little of a busy machine.
readonly BOOT_LIMIT_SECONDS=3600

# new_guest ROOT ARCHITECTURE BUNDLE EXAMPLES
new_guest() {
    local files=$GUEST/files
    rm -rf "$GUEST"
    mkdir -p "$files"/{bin,dev,etc,proc,sys,tmp,disk,results,opt/whywait} "$GUEST/results"
    unpack "$1" busybox-static "$2"
    find "$CACHE/$1/unpacked/busybox-static:$2" -path '*/bin/busybox' -exec cp {} "$files/bin" \;
    tar -xzf "$3" -C "$files/opt/whywait" --strip-components=1
    cp -R "$4" "$files/examples"
    install -m 755 "$HERE/init.sh" "$files/init"
    install -m 755 "$HERE/scenes.sh" "$files/scenes"
}

# add_modules ROOT ARCHITECTURE NAME...: those that the kernel has as modules, numbered in that order.
add_modules() {
    local kernel name file number=10
    kernel=$(kernel_package "$1" "$2")
    unpack "$1" "$kernel" "$2"
    mkdir -p "$GUEST/files/modules"
    for name in "${@:3}"; do
        file=$(find "$CACHE/$1/unpacked/$kernel:$2" -name "$name.ko*" -print -quit)
        number=$((number + 1))
        [[ -z $file ]] || xz --decompress --stdout --force "$file" >"$GUEST/files/modules/$number.ko"
    done
}

# boot ROOT ARCHITECTURE GROUP...: runs those groups of scenes on that root's kernel, with no network card.
# The guest's clock counts instructions, so load on this machine changes nothing that it measures.
# It has one CPU, since Linux cannot start a second by that clock. With CPUS it has that many, and
# the clock of this machine. They take turns in one thread, or each would spin for those that have no real CPU.
# While it waits for a disk its clock races ahead, so the disks are given as good as no time-out.
boot() {
    local kernel disk number=0 disks=() machine=(qemu-system-x86_64 -machine q35 -cpu qemu64) console=ttyS0
    [[ $2 == amd64 ]] || machine=(qemu-system-aarch64 -machine virt -cpu cortex-a72) console=ttyAMA0
    local size=(-accel tcg -icount 'shift=2,sleep=off' -m "${MEGABYTES:-256}")
    [[ -z ${CPUS:-} ]] || size=(-accel 'tcg,thread=single' -smp "$CPUS" -m 2048)
    kernel=$(kernel_package "$1" "$2")
    unpack "$1" "$kernel" "$2"
    echo "${@:3}" >"$GUEST/files/groups"
    (cd "$GUEST/files" && find . | cpio --quiet --create --format=newc) >"$GUEST/files.cpio"
    for disk in results data swap; do
        truncate -s 512M "$GUEST/$disk.img"
        disks+=(-drive "if=none,id=$disk,format=raw,cache=unsafe,file=$GUEST/$disk.img"
            -device "nvme-ns,drive=$disk,nsid=$((++number))")
    done
    mke2fs -q -t ext4 -b 4096 -E lazy_itable_init=0 "$GUEST/data.img"
    timeout --foreground "$BOOT_LIMIT_SECONDS" "${machine[@]}" -nodefaults -display none -no-reboot -nic none \
        "${size[@]}" -serial "file:$GUEST/console" \
        -device nvme,serial=disks "${disks[@]}" -initrd "$GUEST/files.cpio" \
        -kernel "$CACHE/$1/unpacked/$kernel:$2"/boot/vmlinuz-* \
        -append "console=$console quiet panic=-1 cryptomgr.notests nvme_core.io_timeout=4000000 nvme_core.admin_timeout=4000000 nowatchdog no_timer_check"
    tar --touch -xf "$GUEST/results.img" -C "$GUEST/results"
    rm "$GUEST"/*.img "$GUEST/files.cpio"
    [[ -e $GUEST/results/system ]] || { tail -n 30 "$GUEST/console" && false; }
}
