# shellcheck shell=bash
# Kernel TLS, which many kernels lack, and compaction, which needs all of a machine's memory.
# shellcheck source=tests/portability/results.sh
source "$TESTS/portability/results.sh"

test_requests_through_kernel_tls() {
    scene tls
    report run.ww
    is '.services[0].requests' "$(wc -l <asked)"
    holds ".services[0].max_ns / $(sort -n asked | tail -n 1) - 1 | fabs < 0.05"
    holds '.findings[0].text | test("check_stock")'
}

test_compaction_for_huge_pages() {
    scene compaction
    report run.ww
    holds '.findings[0].text | test("compact memory for a huge page") and test("fill_heap")'
}

test_small_pages_need_no_compaction() {
    scene small_pages
    report run.ww
    is '[.causes[].text | test("compact")] | any' false
}
