/* Ids of our own. Each indexes an array in the trace, and 0 always means "none". */
#ifndef WW_MODEL_IDS_H
#define WW_MODEL_IDS_H

#include <stdint.h>

typedef uint32_t thread_id; /* not a tid: the kernel reuses those */
typedef uint32_t process_id;
typedef uint32_t object_id;
typedef uint32_t name_id;
typedef uint32_t stack_id;
typedef uint32_t reason_id;
typedef uint32_t endpoint_id;
typedef uint16_t call_id;

#endif
