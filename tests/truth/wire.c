/* Usage: wire MILLISECONDS NAMESPACE NAMESPACE
 *
 * Joins two network namespaces, given as paths, by a device "wire" in each. Every packet takes that
 * long to cross. It stands in for netem, which not every kernel has. The devices go when it ends.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define PACKET_BYTES_MAX 1500
#define PACKETS_MAX 8192
#define MILLISECOND INT64_C(1000000)
#define SECOND (1000 * MILLISECOND)

/* All packets take equally long, so one queue keeps both directions in order. */
static struct packet {
    int64_t due;
    ssize_t size;
    int to;
    char bytes[PACKET_BYTES_MAX];
} queue[PACKETS_MAX];
static uint64_t taken, delivered;

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static int open_device_in(const char *path)
{
    const int network = open(path, O_RDONLY);
    if (network < 0 || setns(network, CLONE_NEWNET))
        err(1, "cannot enter %s", path);
    close(network);
    struct ifreq request = {.ifr_name = "wire", .ifr_flags = IFF_TUN | IFF_NO_PI};
    const int device = open("/dev/net/tun", O_RDWR | O_NONBLOCK);
    if (device < 0 || ioctl(device, TUNSETIFF, &request))
        err(1, "cannot make a device in %s", path);
    return device;
}

static void take_packets(const struct pollfd ends[2], int64_t delay)
{
    for (int from = 0; from < 2; from++) {
        while (taken - delivered < PACKETS_MAX) {
            struct packet *packet = &queue[taken % PACKETS_MAX];
            packet->size = read(ends[from].fd, packet->bytes, sizeof packet->bytes);
            if (packet->size <= 0)
                break;
            packet->due = now() + delay;
            packet->to = ends[1 - from].fd;
            taken++;
        }
    }
}

/* Returns how long it is until the next packet is due. */
static int64_t deliver_packets(void)
{
    for (; delivered < taken; delivered++) {
        const struct packet *packet = &queue[delivered % PACKETS_MAX];
        const int64_t left = packet->due - now();
        if (left > 0)
            return left;
        if (write(packet->to, packet->bytes, (size_t)packet->size) < 0)
            warn("a packet is lost");
    }
    return SECOND;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: wire MILLISECONDS NAMESPACE NAMESPACE");
    const int64_t delay = atoi(argv[1]) * MILLISECOND;
    struct pollfd ends[] = {{open_device_in(argv[2]), POLLIN, 0},
                            {open_device_in(argv[3]), POLLIN, 0}};
    /* A wait for a CPU would add to the delay. */
    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1});
    for (;;) {
        const int64_t left = deliver_packets();
        const nfds_t watched = taken - delivered < PACKETS_MAX ? 2 : 0;
        ppoll(ends, watched, &(struct timespec){left / SECOND, left % SECOND}, NULL);
        take_packets(ends, delay);
    }
}
