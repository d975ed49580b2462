/* Services rank by the time of their slow requests. A lock in a database makes the requests of all
 * that stand before it slow too, and longer by their queues. So a service comes before its callers
 * if its own slow requests are long enough to explain theirs. */
#include "watch/machine/ranking.h"

#include "explain/totals/distribution.h"

/* Where connections wait by design, requests this long are taken to be theirs. */
#define LONG_POLL_MIN (450 * MILLISECOND)
/* A caller's request may queue behind a few others that wait for the same service. */
#define QUEUEING_TIMES 4
#define TIERS_MAX 8

struct open_sum {
    int64_t count;
    nanos time, longest;
};

struct row_sum {
    struct distribution lengths;
    struct open_sum by_tcp, by_census; /* two ways to find the same requests */
    bool has_standing;
};

static void add_open(struct open_sum *sum, nanos length, uint32_t count)
{
    if (length > UNANSWERED_MAX || !count)
        return;
    sum->count += count;
    sum->time += length * count;
    sum->longest = MAX(sum->longest, length);
}

/* SIZE_MAX if it is no service's. */
static size_t place_of(const struct machine_view *machine, uint64_t address)
{
    const struct machine_service *service = machine_services_at(&machine->services, address);
    return service ? (size_t)(service - machine->services.all.items) : SIZE_MAX;
}

static void add_unanswered(const struct machine_view *machine, nanos now, struct row_sum *sums)
{
    VEC_EACH (request, &machine->unanswered.all) {
        const size_t place = place_of(machine, request->address);
        if (place == SIZE_MAX)
            continue;
        if (unanswered_is_standing(request))
            sums[place].has_standing = true;
        else
            add_open(&sums[place].by_tcp, now - request->since, 1);
    }
}

static void add_tallies(const struct machine_view *machine, nanos slow, struct row_sum *sums,
                        struct service_row *rows)
{
    const struct census *census = &machine->census;
    const nanos latest = census->periods.count ? VEC_LAST(&census->periods)->end : 0;
    VEC_EACH (tally, &census->tallies) {
        const size_t place = place_of(machine, tally->address);
        if (place == SIZE_MAX || tally->reported > latest)
            continue;
        struct row_sum *sum = &sums[place];
        if (sum->has_standing && (tally->is_open || tally->length >= LONG_POLL_MIN))
            continue;
        if (tally->is_open) {
            add_open(&sum->by_census, tally->length, tally->reported == latest ? tally->count : 0);
            continue;
        }
        distribution_add_weighted(&sum->lengths, tally->length, tally->count);
        if (tally->length >= slow) {
            rows[place].slow += tally->count;
            rows[place].slow_time += tally->length * tally->count;
            rows[place].longest = MAX(rows[place].longest, tally->length);
        }
    }
}

static void add_waits(const struct machine_view *machine, struct service_row *rows)
{
    VEC_EACH (wait, &machine->waits.ranked) {
        const uint32_t number = map_get(&machine->services.by_member, 0, (uint64_t)wait->pid);
        if (!number)
            continue;
        struct process_wait *sum = &rows[number - 1].waits;
        if (wait->pid == sum->pid)
            sum->command = wait->command;
        sum->threads += wait->threads;
        sum->running += wait->running;
        sum->for_cpu += wait->for_cpu;
        sum->throttled += wait->throttled;
        sum->for_disk += wait->for_disk;
    }
}

/* A terminal's server, as sshd or tmux, gets a message now and then that needs no answer. */
static bool is_in_use(const struct service_row *row)
{
    return row->rate >= 1 || row->slow > 1;
}

static void finish_row(const struct census *census, struct row_sum *sum, struct service_row *row)
{
    nanos seen = 0;
    nanos whole = 0;
    VEC_EACH (period, &census->periods) {
        seen += period->seen;
        whole += period->end - period->start;
    }
    distribution_finish(&sum->lengths);
    row->is_counted = seen > 0 && (row->service->ports.count || !census->is_sampled);
    row->is_estimate = seen < whole - whole / 20;
    row->rate = (double)sum->lengths.count * SECOND / (double)MAX(seen, 1);
    row->p99 = sum->lengths.p99;
    row->slow += MAX(sum->by_tcp.count, sum->by_census.count);
    row->slow_time += MAX(sum->by_tcp.time, sum->by_census.time);
    row->longest = MAX(row->longest, MAX(sum->by_tcp.longest, sum->by_census.longest));
    row->slow_time = is_in_use(row) ? row->slow_time : 0;
}

static bool explains(const struct machine_view *machine, const struct service_row *row,
                     const struct service_row *caller)
{
    const bool is_as_long = row->longest * QUEUEING_TIMES >= caller->longest &&
                            row->longest <= 2 * caller->longest + SECOND;
    return row->slow && caller->slow && is_as_long &&
           machine_services_calls(&machine->services, caller->service, row->service);
}

static void put_causes_first(const struct machine_view *machine, const struct service_rows *rows)
{
    for (int tier = 0; tier < TIERS_MAX; tier++)
        VEC_EACH (caller, rows)
            for (size_t i = 0; caller->slow && i < rows->count; i++)
                if (explains(machine, &rows->items[i], caller))
                    rows->items[i].slow_time = MAX(rows->items[i].slow_time, caller->slow_time + 1);
}

static int most_troubled_first(const void *left, const void *right)
{
    const struct service_row *a = left;
    const struct service_row *b = right;
    if (a->slow_time != b->slow_time)
        return COMPARE(b->slow_time, a->slow_time);
    return a->rate != b->rate ? COMPARE(b->rate, a->rate) : COMPARE(a->waits.pid, b->waits.pid);
}

void service_rows_make(const struct machine_view *machine, nanos slow, nanos now,
                       struct service_rows *rows)
{
    struct row_sum *sums = mem_alloc(machine->services.all.count, sizeof *sums);
    rows->count = 0;
    VEC_EACH (service, &machine->services.all)
        VEC_PUSH(rows, (struct service_row){service, .waits.pid = *service->roots.items});
    add_unanswered(machine, now, sums);
    add_tallies(machine, slow, sums, rows->items);
    add_waits(machine, rows->items);
    /* Most of a machine's Unix sockets are its own plumbing, so only those in use are listed. */
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++) {
        finish_row(&machine->census, &sums[i], &rows->items[i]);
        if (rows->items[i].service->ports.count || is_in_use(&rows->items[i]))
            rows->items[kept++] = rows->items[i];
    }
    rows->count = kept;
    free(sums);
    put_causes_first(machine, rows);
    VEC_SORT(rows, most_troubled_first);
}
