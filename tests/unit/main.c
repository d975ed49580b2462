#include "unit.h"

int main(void)
{
    int failures = 0;
    failures += run_base_tests();
    failures += run_below_tests();
    failures += run_bpf_tests();
    failures += run_budget_tests();
    failures += run_call_tests();
    failures += run_codec_tests();
    failures += run_command_line_tests();
    failures += run_controller_tests();
    failures += run_estimate_tests();
    failures += run_journal_tests();
    failures += run_name_tests();
    failures += run_order_tests();
    failures += run_property_tests();
    failures += run_recorder_tests();
    failures += run_resident_tests();
    failures += run_shortcut_tests();
    failures += run_socket_count_tests();
    failures += run_socket_tests();
    failures += run_task_note_tests();
    failures += run_timeline_tests();
    failures += run_virtual_thread_tests();
    failures += run_watching_tests();
    failures += run_works_on_tests();
    return failures != 0;
}
