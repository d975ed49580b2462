/* Makes names fit, by leaving out what tells least. */
#ifndef WW_PRESENT_WORDING_SHORTEN_H
#define WW_PRESENT_WORDING_SHORTEN_H

#include "base/label.h"

/* First the arguments of templates go, outer namespaces and the high digits of an address. Then the
 * middle does, since a name's kind comes first, and its number or its line comes last. The result
 * is still to be made safe. A path loses nothing without a mark. */
struct label shorten_name(const char *name, int cells);

/* A function's name with its class, but without namespaces or the arguments of templates. */
struct label shorten_function(const char *name);

/* The same as shorten_name for a sentence, which next loses the first words of a quoted title, its
 * asides, the outer functions of its trails, and its last words. */
struct label shorten_sentence(const char *sentence, int cells);

#endif
