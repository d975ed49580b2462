#include <string.h>

#include "ui/view.h"

const struct page *pager_page(struct scene *scene, struct link about,
                              void (*fill)(struct page *, const struct scene *))
{
    struct kept_page *kept = &scene->kept;
    if (kept->valid && kept->view == scene->place.view && link_equals(kept->about, about) &&
        kept->page.width == view_page().width)
        return &kept->page;
    page_free(&kept->page);
    *kept = (struct kept_page){true, scene->place.view, about, view_page()};
    fill(&kept->page, scene);
    return &kept->page;
}

void pager_fill_details(struct page *page, const struct scene *scene)
{
    page_add_details(page, scene->analysis, scene->kept.about);
}

/* Stays put if no line in that direction, within the screen, leads anywhere. */
static bool select_link(struct scroll *scroll, const struct page *page, size_t from, bool down)
{
    for (size_t at = from; at >= scroll->top && at < scroll_end(scroll);
         at += down ? 1 : SIZE_MAX) {
        if (page->lines.items[at].link.target) {
            scroll->selected = at;
            return true;
        }
    }
    return false;
}

static const struct page *fitted_page(struct scene *scene, int height)
{
    const struct page *page = pager_page(scene, scene->place.about, VIEWS[scene->place.view]->fill);
    struct scroll *scroll = scene_scroll(scene);
    scroll_fit(scroll, page->lines.count, height ? height : (int)scroll->height);
    const bool found = page->lines.count && *scene->query.text &&
                       strcasestr(page->lines.items[scroll->selected].text, scene->query.text);
    if (!found && !select_link(scroll, page, scroll->selected, true))
        select_link(scroll, page, scroll->selected, false);
    return page;
}

void pager_draw(struct scene *scene, struct area area)
{
    const struct page *page = fitted_page(scene, area.height);
    struct scroll *scroll = scene_scroll(scene);
    scroll->y = area.top;
    for (size_t at = scroll->top; at < scroll_end(scroll); at++) {
        const struct line *line = &page->lines.items[at];
        const bool found = *scene->query.text && strcasestr(line->text, scene->query.text);
        draw_line(area.top + (int)(at - scroll->top), line,
                  at == scroll->selected && (line->link.target || found));
    }
}

bool pager_act(struct scene *scene, enum action action)
{
    if (!scroll_takes(action))
        return false;
    const struct page *page = fitted_page(scene, 0);
    struct scroll *scroll = scene_scroll(scene);
    const bool down = action == ACTION_DOWN;
    if (!down && action != ACTION_UP)
        return scroll_act(scroll, action);
    if (select_link(scroll, page, scroll->selected + (down ? 1 : SIZE_MAX), down))
        return true;
    scroll->selected = down ? scroll_end(scroll) - 1 : scroll->top;
    return scroll_act(scroll, action);
}

struct link pager_selected(struct scene *scene)
{
    const struct page *page = fitted_page(scene, 0);
    return page->lines.count ? page->lines.items[scene_scroll(scene)->selected].link : EVERYTHING;
}

static bool line_matches(void *context, size_t number)
{
    const struct scene *scene = context;
    return strcasestr(scene->kept.page.lines.items[number].text, scene->query.text);
}

bool pager_find(struct scene *scene, bool forward)
{
    fitted_page(scene, 0);
    return scroll_find(scene_scroll(scene), forward, line_matches, scene);
}
