#include "present/tables/glyphs.h"

#include <math.h>

#include "base/text.h"

const char *glyphs_bar(int eighths)
{
    static const char *const BARS[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    if (text_is_ascii())
        return eighths > 4 ? "#" : "+";
    return BARS[CLAMP(eighths, 1, 8) - 1];
}

struct label glyphs_bar_across(double share, int cells)
{
    const char *full = text_is_ascii() ? "#" : "█";
    const char *half = text_is_ascii() ? "-" : "▌";
    const long halves = MAX(lround(CLAMP(share, 0, 1) * cells * 2), share > 0);
    struct label bar = {0};
    for (long i = 0; i < cells; i++)
        bar = label("%s%s", bar.text, halves > 2 * i + 1 ? full : halves > 2 * i ? half : " ");
    return bar;
}

const char *glyphs_shade(int64_t count, int64_t ratio)
{
    static const char *const SHADES[][GLYPH_SHADES + 1] = {{" ", "▒", "▓", "█"},
                                                           {" ", ".", "o", "#"}};
    return SHADES[text_is_ascii()][(count > 0) + (count >= ratio) + (count / ratio >= ratio)];
}

const char *glyphs_level(enum level level)
{
    static const char *const LEVELS[][LEVEL_COUNT] = {{"·", "▂", "▅", "█", "▓"},
                                                      {",", "_", "+", "#", "%"}};
    return LEVELS[text_is_ascii()][level];
}
