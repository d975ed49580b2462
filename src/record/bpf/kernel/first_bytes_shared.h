/* What the programs in first_bytes.c tell the recorder. */
#ifndef WW_RECORD_BPF_FIRST_BYTES_SHARED_H
#define WW_RECORD_BPF_FIRST_BYTES_SHARED_H

#include <linux/types.h>

#define FIRST_BYTES_MAX 4096

/* The bytes follow it, to the end of the record. */
struct first_bytes {
    __u64 time;
    __u32 inode; /* of the socket */
    __s32 tid, descriptor;
    union {
        __u32 length; /* of the whole read */
        __u32 number; /* that MySQL has given a statement; 0 if it has refused it */
    };
    __u16 local_port, remote_port; /* both 0 for a Unix socket */
    __u8 is_answer;                /* it has a `number`, and no bytes */
    __u8 losses;                   /* of records so far, modulo 256 */
};

#endif
