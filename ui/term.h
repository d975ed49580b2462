/* The terminal: taking it, reading keys, and giving it back on every way out. */
#ifndef WW_UI_TERM_H
#define WW_UI_TERM_H

#include <curses.h>

#include "base/error.h"
#include "base/nanos.h"

#define KEY_ESCAPE 27
#define KEY_CONTROL(letter) ((letter)&0x1f)
/* Not keys: nothing is waiting; the terminal has gone or a signal says to stop. */
#define TERM_NO_KEY ERR
#define TERM_CLOSED (-2)

bool term_open(struct error *error);
/* Whether standard input and output are a terminal that can be drawn on, and is ours to read. */
bool term_is_usable(void);
void term_close(void);
/* Sleeps until there is a key, or for `patience`. A resize is KEY_RESIZE. */
int term_key(nanos patience);
/* Looks through all that has been typed, and keeps the rest for term_key. */
bool term_escape_pressed(void);
/* Whether term_key would return at once with a key. */
bool term_has_key(void);
void term_use_mouse(bool on);
void term_copy(const char *text);
/* Lends the terminal to the user's editor. `path` is absolute. */
bool term_edit(const char *path, uint32_t line);

#endif
