/* Preloaded into a server, this stands in for a disk that takes 20 ms to make a write durable.
 * Throttling a real disk would hold up everything else on the machine. */
#include <sys/syscall.h>
#include <unistd.h>

#define DELAY_MICROSECONDS 20000

int fsync(int descriptor)
{
    usleep(DELAY_MICROSECONDS);
    return (int)syscall(SYS_fsync, descriptor);
}

int fdatasync(int descriptor)
{
    usleep(DELAY_MICROSECONDS);
    return (int)syscall(SYS_fdatasync, descriptor);
}
