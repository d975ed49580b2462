-- For a recording of the servers here: of the requests' long waits for a lock or a pool, how many
-- have the holder that was planted, whose functions begin with refresh, and how many have another.
WITH RECURSIVE
frames(stack, frame) AS (
    SELECT DISTINCT stack, stack FROM waits
    UNION SELECT stack, caller FROM frames JOIN stacks ON id = frame
),
functions(stack, function) AS (SELECT stack, function FROM frames JOIN stacks ON id = frame),
planted(thread) AS (
    SELECT thread FROM waits JOIN functions USING (stack) WHERE function GLOB 'refresh_*'
),
long(thread, waker, object, start_ns, end_ns) AS MATERIALIZED (
    SELECT thread, waker, object, start_ns, end_ns FROM waits WHERE duration_ns >= 20e6
),
-- The lock goes from waiter to waiter, so the holder is the one at the head of that queue.
queues(thread, start_ns, end_ns, object, holder) AS (
    SELECT thread, start_ns, end_ns, object, waker FROM waits JOIN functions USING (stack)
    WHERE function IN ('convert', 'database') AND duration_ns >= 20e6
    UNION SELECT queues.thread, queues.start_ns, queues.end_ns, object, waker
    FROM queues JOIN long USING (object)
    WHERE long.thread = holder AND long.end_ns > queues.start_ns + 20e6 AND long.end_ns <= queues.end_ns
),
judged(is_right, has_holder) AS (
    SELECT max(holder IN planted), min(holder IS NOT NULL) FROM queues GROUP BY thread, start_ns
)
SELECT total(is_right) AS "right", total(has_holder AND is_right IS NOT 1) AS wrong FROM judged
