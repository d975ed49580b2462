#include "base/text.h"

#include "report/report.h"

void report_text(FILE *out, const struct page *page)
{
    VEC_EACH (line, &page->lines)
        text_line(out, "%s", line->text);
}
