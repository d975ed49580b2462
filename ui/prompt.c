#include "ui/prompt.h"

#include <string.h>

#include "base/text.h"
#include "ui/keys.h"
#include "ui/term.h"

#define TYPED_MAX_BYTES 240

bool prompt_key(struct label *typed, int key)
{
    size_t length = strlen(typed->text);
    if (key == KEY_BACKSPACE || key == 0x7f || key == '\b') {
        while (length && (typed->text[--length] & 0xc0) == 0x80)
            continue;
    } else if (key == KEY_CONTROL('u')) {
        length = 0;
    } else if (key < ' ' || key > UINT8_MAX) {
        return false;
    } else if (length < TYPED_MAX_BYTES) {
        typed->text[length++] = (char)key;
    }
    typed->text[length] = '\0';
    return true;
}

void prompt_draw(int y, const char *opening, const struct label *typed)
{
    draw_fill(y, 0, ROLE_PLAIN);
    const char *shown = typed->text;
    /* What is being typed stays in sight. */
    while (*shown &&
           ((*shown & 0xc0) == 0x80 || text_width(opening) + text_width(shown) + 3 > COLS))
        shown++;
    draw_text(y, draw_text(y, 1, ROLE_KEY, label("%s %s", opening, shown).text), ROLE_SELECTED,
              " ");
}

enum search_order prompt_search_key(struct search_prompt *search, int key)
{
    const enum action action = keys_action(key);
    if (search->is_typing && key != TERM_CLOSED) {
        const bool is_entered = action == ACTION_DRILL;
        search->is_typing = prompt_key(&search->query, key) || !(is_entered || key == KEY_ESCAPE);
        return is_entered && *search->query.text ? SEARCH_ORDER_NEXT : SEARCH_ORDER_WAIT;
    }
    if (action == ACTION_SEARCH) {
        *search = (struct search_prompt){.is_typing = true};
        return SEARCH_ORDER_WAIT;
    }
    if (!*search->query.text || (action != ACTION_NEXT_MATCH && action != ACTION_PREVIOUS_MATCH))
        return SEARCH_ORDER_NONE;
    return action == ACTION_NEXT_MATCH ? SEARCH_ORDER_NEXT : SEARCH_ORDER_PREVIOUS;
}
