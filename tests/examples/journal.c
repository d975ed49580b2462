/* Syncs its journal after every entry, where once would do. The entries are many, so that the syncs
 * add up to a long wait even on a disk that takes a tenth of a millisecond for each. */
#include <fcntl.h>

#include "example.h"

int main(int argc, char **argv)
{
    static const char ENTRY[64] = "entry";
    const int fd = open(".", O_TMPFILE | O_WRONLY, 0600);
    for (int i = 0; i < 5000; i++) {
        work(20);
        if (write(fd, ENTRY, sizeof ENTRY) < 0 ||
            (!is_fixed(argc, argv) && fsync(fd) != 0)) /* planted */
            return EXIT_FAILURE;
    }
    return fsync(fd);
}
