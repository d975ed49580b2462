#!/usr/bin/python3
"""Writes the events of a tracefs text as a Perfetto trace, from standard input to standard output.

It shares nothing with whywait's reader. The column of tgids becomes the process tree, which comes
last, as it does from Perfetto. Two kinds of line are its own: "# process PID PARENT WORD..." adds
a process to the tree, and "# dropped" says that packets were dropped there.
"""

import argparse
import functools
import re
import subprocess
import sys
import zlib
from dataclasses import dataclass, field
from typing import Iterable, Iterator

LINE = re.compile(
    r"\s*.*-(\d+) +(?:\( *([\d-]+)\) )?\[(\d+)\] (?:([^ ]{4,5}) )? *(\d+)\.(\d+): (.*)"
)
LOSS = re.compile(r"CPU:(\d+) \[LOST (\d+) EVENTS\]")
STATES = {"R": 0, "R+": 256, "S": 1, "D": 2, "T": 4, "X": 16, "Z": 32, "I": 128}
SYMBOLS = {"AF_INET": 2, "IPPROTO_TCP": 6, "TCP_CLOSE": 7, "TCP_LISTEN": 10}
CALLS = {"futex": 202, "clock_nanosleep": 230, "nanosleep": 35, "read": 0, "fsync": 74}
# Each tracepoint's number in an event, and its fields from number 1 on.
TYPED = {
    "sched_switch": (4, "prev_comm prev_pid prev_prio prev_state next_comm next_pid next_prio"),
    "sched_wakeup": (17, "comm pid prio success target_cpu"),
    "sched_blocked_reason": (18, "pid caller iowait"),
    "sched_waking": (20, "comm pid prio success target_cpu"),
    "softirq_entry": (24, "vec"),
    "softirq_exit": (25, "vec"),
    "irq_handler_entry": (36, "irq name"),
    "irq_handler_exit": (37, "irq"),
    "suspend_resume": (113, "action val start"),
    "sched_wakeup_new": (114, "comm pid prio success target_cpu"),
    "task_newtask": (235, "pid comm clone_flags oom_score_adj"),
    "task_rename": (236, "pid oldcomm newcomm oom_score_adj"),
    "sched_process_exec": (237, "filename pid old_pid"),
    "sched_process_exit": (238, "comm pid tgid prio"),
    "sched_process_fork": (239, "comm pid child_comm child_pid"),
    "signal_deliver": (324, "code sa_flags sig"),
    "inet_sock_set_state": (362, "daddr dport family newstate oldstate protocol saddr sk sport"),
    "sched_migrate_task": (491, "comm pid prio orig_cpu dest_cpu"),
}
BOOT_AHEAD = 5_000_000_000  # of any other clock that the events may have
REAL_AHEAD = 1_700_000_000_000_000_000  # of the time since boot

Values = dict[str, int | str]


def varint(value: int) -> bytes:
    value &= (1 << 64) - 1
    out = bytearray()
    while value > 127:
        out.append(value & 127 | 128)
        value >>= 7
    out.append(value)
    return bytes(out)


def put(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode(errors="surrogateescape") if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def nest(number: int, data: bytes) -> bytes:
    """Perfetto gives the length of a message four bytes, unless one will do."""
    size = len(data)
    if size < 128:
        return put(number, data)
    length = bytes([size & 127 | 128, size >> 7 & 127 | 128, size >> 14 & 127 | 128, size >> 21])
    return varint(number << 3 | 2) + length + data


def array(number: int, values: Iterable[int]) -> bytes:
    data = b"".join(map(varint, values))
    return put(number, data) if data else b""


def value_of(key: str, text: str) -> int | str:
    text = text.removesuffix(" ==>")
    if key == "prev_state":
        return STATES[text]
    if text in SYMBOLS:
        return SYMBOLS[text]
    if key in ("saddr", "daddr"):
        return int.from_bytes(map(int, text.split(".")), "little")
    if key == "clone_flags" or text.startswith("0x"):
        return int(text, 16)
    number = re.match(r"-?\d+\b", text)
    return int(number[0]) if number and "comm" not in key else text


@functools.cache
def parse(payload: str) -> tuple[str, Values]:
    """A system call becomes sys_enter_NAME or sys_exit_NAME."""
    if call := re.match(r"sys_(\w+)\((.*)\)", payload):
        pairs = re.findall(r"(\w+): (\w+)", call[2])
        return f"sys_enter_{call[1]}", {key: int(text, 16) for key, text in pairs}
    if call := re.match(r"sys_(\w+) -> (\w+)", payload):
        return f"sys_exit_{call[1]}", {"ret": int(call[2], 16)}
    if call := re.match(r"sys_(enter|exit): NR (-?\d+) (.*)", payload):
        base = 16 if call[1] == "enter" else 10
        words = re.findall(r"-?\w+", call[3])
        values: Values = {"id": int(call[2])}
        values.update((f"word{i}", int(word, base)) for i, word in enumerate(words))
        return f"sys_{call[1]}", values
    name, _, rest = payload.partition(": ")
    if name == "tracing_mark_write":
        return "print", {"buf": rest + "\n"}
    pairs = re.findall(r"(\w+)=(.*?)(?= \w+=|$)", rest)
    return name, {key: value_of(key, text) for key, text in pairs}


@dataclass
class Event:
    time: int
    tid: int
    flags: int
    payload: str


@dataclass
class Bundle:
    cpu: int
    events: list[Event] = field(default_factory=list)
    follows_loss: bool = False
    follows_drop: bool = False


class Writer:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.pids: dict[int, int] = {}
        self.processes: list[list[str]] = []
        self.lost = 0
        self.cpus = 0
        self.described: dict[str, int] = {}
        self.descriptors = b""  # that the bundle in hand needs
        self.symbols: list[str] = []  # likewise
        self.encoded: dict[str, bytes] = {}

    def bundles(self, lines: Iterable[str]) -> Iterator[Bundle]:
        held: dict[int, Bundle] = {}
        dropped = False
        for line in lines:
            loss = LOSS.match(line)
            if loss or line.startswith("# dropped"):
                yield from held.values()
                held = {int(loss[1]): Bundle(int(loss[1]), follows_loss=True)} if loss else {}
                self.lost += int(loss[2]) if loss else 0
                dropped = not loss
            elif line.startswith("# process "):
                self.processes.append(line.split()[2:])
            elif parts := LINE.match(line):
                tid, pid, cpu, flags, seconds, fraction, payload = parts.groups("")
                if pid.isdigit():
                    self.pids[int(tid)] = int(pid)
                time = int(seconds + fraction.ljust(9, "0"))
                bits = 8 * ("h" in flags.lower()) | 16 * ("s" in flags) | 1
                if int(cpu) not in held:
                    held[int(cpu)] = Bundle(int(cpu), follows_drop=dropped)
                    dropped = False
                bundle = held[int(cpu)]
                bundle.events.append(Event(time, int(tid), bits, payload))
                if len(bundle.events) == self.options.bundle:
                    yield held.pop(bundle.cpu)
        yield from held.values()

    def generic(self, name: str, values: Values) -> bytes:
        if name.startswith("sys_"):
            values = {"__syscall_nr": 0} | values
        if not self.options.descriptors:
            pairs = (
                nest(2, put(1, key) + put(3 if isinstance(value, str) else 5, value))
                for key, value in values.items()
            )
            return nest(327, put(1, name) + b"".join(pairs))
        if name not in self.described:
            self.described[name] = 65536 + len(self.described)
            fields = (nest(2, put(3, i) + put(1, key)) for i, key in enumerate(values, 1))
            descriptor = nest(2, put(1, name) + b"".join(fields))
            self.descriptors += nest(11, put(1, self.described[name]) + descriptor)
        numbered = (put(i, value) for i, value in enumerate(values.values(), 1))
        return nest(self.described[name], b"".join(numbered))

    def raw_call(self, enters: bool, words: list[int | str]) -> bytes:
        rest = words[1:] + [0] * (7 - len(words)) if enters else words[1:]
        rest = [] if enters and self.options.no_arguments else rest
        return nest(329 if enters else 330, put(1, words[0]) + b"".join(put(2, w) for w in rest))

    def payload(self, text: str) -> bytes:
        name, values = parse(text)
        call = CALLS.get(name.split("_", 2)[-1]) if name.startswith("sys_") else None
        if name == "print":
            return nest(3, put(2, values["buf"]))
        if name in ("sys_enter", "sys_exit"):
            return self.raw_call(name == "sys_enter", list(values.values()))
        if call is not None and not self.options.named_calls:
            return self.raw_call("_enter_" in name, [call, *values.values()])
        if name not in TYPED:
            return self.generic(name, values)
        if "caller" in values:
            self.symbols.append(str(values["caller"]))
            values = values | {"caller": len(self.symbols)}
        number, keys = TYPED[name]
        fields = (put(i, values[key]) for i, key in enumerate(keys.split(), 1) if key in values)
        return nest(number, b"".join(fields))

    def plain(self, event: Event) -> bytes:
        if event.payload not in self.encoded or "caller=" in event.payload:
            self.encoded[event.payload] = self.payload(event.payload)
        has_flags = not self.options.no_flags and event.payload.startswith("sched_wak")
        flags = put(5, event.flags) if has_flags else b""
        return nest(2, put(1, event.time) + put(2, event.tid) + flags + self.encoded[event.payload])

    def compact(self, switches: list[Event], wakings: list[Event]) -> bytes:
        names: dict[int | str, int] = {}

        def column(number: int, events: list[Event], key: str) -> bytes:
            values = (parse(event.payload)[1][key] for event in events)
            if "comm" in key:
                return array(number, [names.setdefault(value, len(names)) for value in values])
            return array(number, map(int, values))

        def times(number: int, events: list[Event]) -> bytes:
            stamps = [event.time for event in events]
            return array(number, (b - a for a, b in zip([0] + stamps, stamps)))

        data = times(1, switches) + times(7, wakings)
        for number, key in (2, "prev_state"), (3, "next_pid"), (4, "next_prio"), (6, "next_comm"):
            data += column(number, switches, key)
        for number, key in (8, "pid"), (9, "target_cpu"), (10, "prio"), (11, "comm"):
            data += column(number, wakings, key)
        if not self.options.no_flags:
            data += array(12, (event.flags for event in wakings))
        return nest(4, b"".join(put(5, name) for name in names) + data)

    def bundle_packet(self, bundle: Bundle) -> bytes:
        self.cpus = max(self.cpus, bundle.cpu + 1)
        self.descriptors, self.symbols = b"", []
        kinds: dict[str, list[Event]] = {"sched_switch": [], "sched_waking": [], "": []}
        for event in bundle.events:
            event.time -= BOOT_AHEAD if self.options.clock else 0
            kinds.get(event.payload[:12] if self.options.compact else "", kinds[""]).append(event)
        data = put(1, bundle.cpu) + (put(3, 1) if bundle.follows_loss else b"")
        if self.options.clock == "raw":
            data += put(5, 4)
        elif self.options.clock == "global":
            data += put(5, 2) + put(6, 1000) + put(7, 1000 + BOOT_AHEAD)
        data += b"".join(map(self.plain, kinds[""]))
        if self.options.compact:
            data += self.compact(kinds["sched_switch"], kinds["sched_waking"])
        packet = nest(1, data + self.descriptors) + (put(42, 1) if bundle.follows_drop else b"")
        if self.symbols:
            table = (nest(26, put(1, i) + put(2, name)) for i, name in enumerate(self.symbols, 1))
            packet += put(13, 1) + nest(12, b"".join(table))
        return packet

    def closing_packets(self) -> Iterator[bytes]:
        for phase, lost in (1, 7), (2, 7 + self.lost):
            cpus = (nest(2, put(1, cpu) + put(3, 0 if cpu else lost)) for cpu in range(self.cpus))
            yield nest(34, put(1, phase) + b"".join(cpus))
        tree = b"".join(nest(2, put(1, tid) + put(3, pid)) for tid, pid in self.pids.items())
        for pid, parent, *words in self.processes:
            command = b"".join(put(3, word) for word in words)
            tree += nest(1, put(1, int(pid)) + put(2, int(parent)) + command)
        yield nest(2, tree) + put(8, self.options.tree_at)
        yield nest(35, nest(1, put(3, int(self.options.overwritten))))

    def packets(self, lines: Iterable[str]) -> Iterator[bytes]:
        clocks = {6: 2 * BOOT_AHEAD, 5: BOOT_AHEAD, 1: 2 * BOOT_AHEAD + REAL_AHEAD}
        yield nest(6, b"".join(nest(1, put(1, i) + put(2, time)) for i, time in clocks.items()))
        yield nest(45, nest(1, put(4, self.options.machine)))
        bundles: Iterable[Bundle] = self.bundles(lines)
        if self.options.by_cpu:
            bundles = sorted(bundles, key=lambda bundle: -bundle.cpu)
        copies = []
        for bundle in bundles:
            packet = self.bundle_packet(bundle)
            yield packet + put(3, 9999) + put(10, 2)
            if self.options.copy:
                copies.append(packet + put(10, 3) + put(98, int(self.options.copy == "guest")))
        yield from copies
        yield from self.closing_packets()


def compress(packets: bytes, method: str) -> bytes:
    if method == "zlib":
        return put(1, nest(50, zlib.compress(packets)))
    packed = subprocess.run(["zstd", "-qc"], input=packets, stdout=subprocess.PIPE, check=True)
    return put(1, nest(133, packed.stdout))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--compact", action="store_true")
    add("--bundle", type=int, default=2000, help="the most events in one")
    add("--by-cpu", action="store_true", help="all bundles of one CPU, then those of the next")
    add("--pack", choices=["zlib", "zstd"])
    add("--clock", choices=["raw", "global"])
    add("--machine", default="x86_64")
    add("--no-flags", action="store_true")
    add("--no-arguments", action="store_true", help="of system calls")
    add("--named-calls", action="store_true", help="as syscalls/*, and not raw_syscalls/*")
    add("--descriptors", action="store_true", help="in place of generic events")
    add("--copy", choices=["writer", "guest"], help="another has all the events too")
    add("--overwritten", action="store_true")
    add("--tree-at", type=int, default=1 << 50, help="nanoseconds")
    options = parser.parse_args()
    lines = open(sys.stdin.fileno(), encoding="utf-8", errors="surrogateescape", closefd=False)
    held = b""
    for packet in Writer(options).packets(lines):
        held += put(1, packet)
        if not options.pack or len(held) > 1 << 20:
            sys.stdout.buffer.write(compress(held, options.pack) if options.pack else held)
            held = b""
    if held:
        sys.stdout.buffer.write(compress(held, options.pack))


if __name__ == "__main__":
    main()
