#include "unit.h"

int main(void)
{
    return run_base_tests() + run_below_tests() + run_bpf_tests() + run_budget_tests() +
               run_estimate_tests() + run_call_tests() + run_codec_tests() +
               run_command_line_tests() + run_controller_tests() + run_journal_tests() +
               run_name_tests() + run_order_tests() + run_property_tests() + run_recorder_tests() +
               run_resident_tests() + run_shortcut_tests() + run_socket_tests() +
               run_task_note_tests() + run_timeline_tests() + run_virtual_thread_tests() +
               run_watching_tests() + run_works_on_tests() !=
           0;
}
