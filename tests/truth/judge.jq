# Takes a report, a scene's $expected lines, and the $latencies that its clients measured.
# Prints the report's faults on one line, its known misses on the next, and then its first finding.

def expectations($kind): $expected | split("\n")[] | select(startswith($kind + " ")) | ltrimstr($kind + " ");
def says($pattern): test($pattern; "i");
def ms: . / 1e5 | round / 10;
def is_within($share; $truth): (. / $truth - 1 | fabs) <= $share;

def lacking($kind):
    (.findings[0].text // "") as $text
    | expectations($kind) as $pattern | select($text | says($pattern) | not) | "lacks /\($pattern)/";

def faults_of_findings:
    [.findings[].text] as $texts
    | lacking("first"),
      (expectations("never") as $pattern | select(any($texts[]; says($pattern))) | "says /\($pattern)/"),
      (expectations("healthy") | select($texts != []) | "a false alarm");

# A client's time includes its own wait for a CPU, which the server cannot see. That spoils
# short latencies, so only those above 50 ms are compared.
def fault_of_latency($what; $truths):
    . as $found
    | select(all($truths[]; . > 50e6) and all($truths[]; . as $truth | $found | is_within(0.1; $truth) | not))
    | "\($what) \($found | ms) ms, not \($truths[0] | ms)";

# Definitions of a percentile differ by one rank, so either rank will do.
def faults_of_service:
    ($latencies | sort) as $sorted
    | ($sorted | length) as $count
    | if .p99_ns == null then "its requests are not timed" else
      (.requests | select(is_within(0.02; $count) | not) | "\(.) requests, not \($count)"),
      (.p99_ns | fault_of_latency("p99"; $sorted[($count * 0.99 | ceil) - 1:][:2])),
      (.max_ns | fault_of_latency("max"; $sorted[-1:])) end;

def faults_of_requests:
    first(expectations("service")) as $address
    | [.services[]? | select(.name | contains($address))]
    | if . == [] then "no service at \($address)" else .[0] | faults_of_service end;

([faults_of_findings, faults_of_requests, expectations("fault")] | join("; ")),
([lacking("missed")] | join("; ")),
([expectations("timed") + ". "] | join("")) + (.findings[0].text // "no finding" | gsub("\\s+"; " ") | .[:400])
