/* Usage: empty_hooks TRACEPOINT...
 *
 * Puts a BPF program that does nothing on each tracepoint, until it is killed. No recorder that
 * needs those hooks can cost a server less. It announces itself as `whywait record` does. */
#include <err.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static uint32_t ask_kernel(enum bpf_cmd command, const union bpf_attr *request, const char *what)
{
    const long descriptor = syscall(SYS_bpf, command, request, sizeof *request);
    if (descriptor < 0)
        err(1, "%s", what);
    return (uint32_t)descriptor;
}

static void attach_nothing(const char *tracepoint)
{
    static const struct bpf_insn RETURN_ZERO[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                                  {.code = BPF_JMP | BPF_EXIT}};
    static union bpf_attr load, link; /* The kernel wants every unused byte to be zero. */
    load.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
    load.insn_cnt = sizeof RETURN_ZERO / sizeof *RETURN_ZERO;
    load.insns = (uintptr_t)RETURN_ZERO;
    load.license = (uintptr_t) "MIT";
    link.raw_tracepoint.name = (uintptr_t)tracepoint;
    link.raw_tracepoint.prog_fd = ask_kernel(BPF_PROG_LOAD, &load, "cannot load a program");
    ask_kernel(BPF_RAW_TRACEPOINT_OPEN, &link, tracepoint);
}

int main(int count, char **words)
{
    for (int i = 1; i < count; i++)
        attach_nothing(words[i]);
    fputs("Ctrl-C ends it\n", stderr);
    return pause();
}
