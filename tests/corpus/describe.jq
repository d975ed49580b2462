# Takes a report, and prints the parts of it that an .expected file holds, with one fact on a line.

def ms: if . == null then "none" else "\(. / 1e4 | round / 100) ms" end;
def section($title; lines): "", $title, ([lines] | if . == [] then "none" else .[] end | "  " + .);
def sentences: gsub("(?<end>[.]) (?<next>[A-Z])"; "\(.end)\n    \(.next)");

(.jobs.time_ns // 0) as $all
| def share: if $all > 0 then "\(. * 100 / $all | round)%" else "-" end;
  "\(.program.name), \(.end_ns - .start_ns | ms)",
  (.jobs // empty | "Jobs: \(.kind), \(.count) in all and \(.slow) slow, \(.time_ns | ms)"),
  section("Services"; .services[]?
      | "\(.name) (\(.program)): \(.requests) requests, p50 \(.p50_ns | ms), p99 \(.p99_ns | ms), max \(.max_ns | ms)"),
  section("Findings"; .findings[]? | "\(.kind), \(.at_stake_ns | ms)\n    \(.text | sentences)"),
  section("Causes"; (.causes // [])[:5][] | "\(.time_ns | share) \(.what), through \(.through): \(.text)"),
  section("Notes"; .notes[]? | if type == "object" then .text else . end),
  section("Warnings"; .warnings[]?)
