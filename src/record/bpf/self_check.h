/* The programs read members of the kernel's structures that are no interface, and whose meaning any
 * release may change. So before a recording relies on them, they watch one request of our own on
 * the loopback device, whose true times we know. */
#ifndef WW_RECORD_BPF_SELF_CHECK_H
#define WW_RECORD_BPF_SELF_CHECK_H

#include "record/bpf/programs.h"

/* It also teaches the programs how this kernel marks an interrupt. It leaves none attached. */
bool self_check(struct programs *programs, bool is_whole_machine, struct error *error);

#endif
