/* The function that include/whywait.h looks for. That header is not included, since it calls dlsym.
 */
#include "record/preload/library/log.h"

#define MARK_NAME_BYTES 200

EXPORT void whywait_mark_1(int mark, const char *name, uint64_t number);
void whywait_mark_1(int mark, const char *name, uint64_t number)
{
    log_text(&(struct note){.type = NOTE_MARK, .mark = {number, (uint8_t)mark}}, name ? name : "",
             MARK_NAME_BYTES);
}
