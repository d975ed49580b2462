/* The terminal: taking it, reading keys, and giving it back on every way out. */
#ifndef WW_UI_TERM_H
#define WW_UI_TERM_H

#include <curses.h>

#include "base/error.h"

#define KEY_ESCAPE 27
#define KEY_CONTROL(letter) ((letter)&0x1f)
/* Not keys: nothing is waiting; the terminal has gone or a signal says to stop. */
#define TERM_NO_KEY ERR
#define TERM_CLOSED (-2)

bool term_open(struct error *error);
void term_close(void);
/* Sleeps until there is a key, if `wait`. A resize is KEY_RESIZE. */
int term_key(bool wait);

#endif
