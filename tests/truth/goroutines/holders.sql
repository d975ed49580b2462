-- For a recording of decoys.go: of the long waits in each function waitFor<Kind>, how many have a
-- holder that was in hold<Kind>, and how many have another.
WITH RECURSIVE
seen(thread, stack) AS (
    SELECT thread, stack FROM waits WHERE name LIKE 'goroutine %'
    UNION SELECT thread, stack FROM samples WHERE name LIKE 'goroutine %'
),
frames(stack, frame) AS (
    SELECT stack, stack FROM seen
    UNION SELECT stack, caller FROM frames JOIN stacks ON id = frame
),
functions(stack, function) AS (SELECT stack, function FROM frames JOIN stacks ON id = frame),
judged(is_right, has_holder) AS (
    SELECT EXISTS (
        SELECT 1 FROM seen JOIN functions AS holding USING (stack)
        WHERE seen.thread = waits.waker
          AND holding.function LIKE '%.hold' || substr(waiting.function, instr(waiting.function, '.waitFor') + 8)
    ), waker IS NOT NULL
    FROM waits JOIN functions AS waiting USING (stack)
    WHERE waiting.function GLOB '*.waitFor*' AND waiting.function NOT GLOB '*.waitFor*[.-]*' AND duration_ns >= 20e6
)
SELECT total(is_right) AS "right", total(has_holder AND NOT is_right) AS wrong FROM judged
