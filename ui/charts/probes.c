#include "ui/charts/probes.h"

void probes_read(const struct analysis *analysis, const struct axis *axis, struct probe probe,
                 probe_visitor *visit, void *context)
{
    struct cursor cursor = CURSOR(analysis->store, probe.track);
    int loaded = 0;
    for (int cell = probe.first; cell < probe.end; cell++) {
        const nanos from = axis->from + axis->step * cell;
        const bool is_loaded = cursor.block.count && from < cursor.end;
        /* A few blocks in a row must not be mistaken for many, where a thread has only those. */
        const int allowed =
            1 + probe.blocks / 4 + probe.blocks * (cell - probe.first) / axis->cells;
        if (!is_loaded && loaded >= allowed)
            continue;
        loaded += !is_loaded;
        const struct slice *slice = cursor_seek(&cursor, from);
        if (!slice)
            break;
        /* The rest of the cell may lie in the next block, which is not worth reading for it. */
        const struct slice *end = cursor.block.items + cursor.block.count;
        for (int read = 0; slice < end && slice->start < from + axis->step && read < probe.slices;
             read++)
            visit(context, cell, slice++);
    }
    cursor_close(&cursor);
}
