/* The one sanitiser: everything that reaches a terminal or a report passes through here. Input is
 * taken as UTF-8. Controls, direction overrides and broken bytes become visible escapes (\x1b). */
#ifndef WW_BASE_TEXT_H
#define WW_BASE_TEXT_H

#include <stdbool.h>
#include <stdio.h>

#include "base/buffer.h"

/* Escape everything beyond ASCII too, for a terminal that does not speak UTF-8. */
void text_set_ascii(bool ascii);
bool text_is_ascii(void);

/* The cells that `raw` fills once made safe. */
int text_width(const char *raw);
/* Appends `raw`, made safe and cut to `cells` with an ellipsis. Returns the cells used. */
int text_fit(struct buffer *out, const char *raw, int cells);
/* The bytes of `raw` that make the first line when it is wrapped at spaces to `cells`. */
size_t text_wrap(const char *raw, int cells);
/* Appends `raw` whole, with each broken byte replaced by U+FFFD: for JSON, which escapes. */
void text_mend(struct buffer *out, const char *raw);
/* Prints one safe line, and the newline. */
void text_line(FILE *file, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
