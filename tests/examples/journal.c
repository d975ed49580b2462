/* Syncs its journal after every entry, where once would do. */
#include <fcntl.h>

#include "example.h"

int main(int argc, char **argv)
{
    static const char ENTRY[4096] = "entry";
    const int fd = open(".", O_TMPFILE | O_WRONLY, 0600);
    for (int i = 0; i < 400; i++) {
        work(250);
        if (write(fd, ENTRY, sizeof ENTRY) < 0 ||
            (!is_fixed(argc, argv) && fsync(fd) != 0)) /* planted */
            return EXIT_FAILURE;
    }
    return fsync(fd);
}
