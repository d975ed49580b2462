#include "record/bpf/rings.h"

#include "base/tournament.h"

/* A writer takes well under a microsecond. A record that stays unfinished for this long is passed
 * over, so that a writer that was preempted does not hold up all those after it. */
#define UNFINISHED_PATIENCE (15 * MILLISECOND)
/* Writers go on while we read, so a ring counts as overrun when only this part of it is left. */
#define MARGIN_PARTS 8
/* Neither a ring nor the backlog fits in the cache. */
#define FETCHED_AHEAD 16

static uint64_t capacity(const struct rings *rings)
{
    return UINT64_C(1) << rings->maps.ring_bits;
}

static uint64_t head_of(const struct rings *rings, uint32_t cpu)
{
    return __atomic_load_n(&rings->maps.cpus[cpu].head, __ATOMIC_ACQUIRE);
}

static const struct record *record_at(const struct rings *rings, uint32_t cpu, uint64_t position)
{
    return &rings->maps.records[cpu * capacity(rings) + (position & (capacity(rings) - 1))];
}

void rings_open(struct rings *rings, const struct program_maps *maps)
{
    *rings = (struct rings){*maps, mem_alloc(maps->cpu_count, sizeof *rings->places)};
    for (uint32_t cpu = 0; cpu < maps->cpu_count; cpu++)
        rings->places[cpu] = (struct ring_place){.next = head_of(rings, cpu), .last = nanos_now()};
}

/* NANOS_MAX if that CPU has nothing more up to `now`. What is later waits, since another CPU's
 * records before it may have been written after we looked. */
static nanos time_of_next(struct rings *rings, uint32_t cpu, nanos now)
{
    struct ring_place *place = &rings->places[cpu];
    for (; place->next < place->end; place->next++) {
        const struct record *record = record_at(rings, cpu, place->next);
        const bool is_finished = __atomic_load_n(&record->lap, __ATOMIC_ACQUIRE) ==
                                 lap_of(place->next, rings->maps.ring_bits);
        if (is_finished) {
            place->stuck_since = 0;
            return (nanos)record->time <= now ? (nanos)record->time : NANOS_MAX;
        }
        if (!place->stuck_since)
            place->stuck_since = now;
        if (now - place->stuck_since < UNFINISHED_PATIENCE)
            break;
    }
    return NANOS_MAX;
}

static void note_loss(struct events *losses, uint32_t cpu, nanos since, nanos until, uint64_t count)
{
    struct event *loss = events_add(losses, EVENT_LOST, since, TID_UNKNOWN);
    loss->cpu = (uint16_t)cpu;
    loss->lost.until = MAX(until, since);
    loss->lost.count = count;
}

static void skip_overrun(struct rings *rings, uint32_t cpu, struct events *losses)
{
    struct ring_place *place = &rings->places[cpu];
    const uint64_t room = capacity(rings) - capacity(rings) / MARGIN_PARTS;
    if (place->end - place->next <= room)
        return;
    const uint64_t first = place->end - room;
    note_loss(losses, cpu, place->last, (nanos)record_at(rings, cpu, first)->time,
              first - place->next);
    place->next = first;
}

static void merge(struct rings *rings, nanos *times, nanos now, struct entries *out)
{
    struct tournament order = tournament_new(times, rings->maps.cpu_count);
    while (order.nodes->time != NANOS_MAX) {
        const uint32_t cpu = order.nodes->number;
        struct ring_place *place = &rings->places[cpu];
        __builtin_prefetch(record_at(rings, cpu, place->next + FETCHED_AHEAD));
        struct entry *entry = &out->items[out->count++];
        __builtin_prefetch(entry + FETCHED_AHEAD, 1);
        *entry = (struct entry){*record_at(rings, cpu, place->next++), .cpu = (uint16_t)cpu};
        /* An interrupt can come between a writer's taking its place and its reading the clock. */
        place->last = MAX(place->last, order.nodes->time);
        entry->record.time = (uint64_t)place->last;
        tournament_delay_winner(&order, time_of_next(rings, cpu, now));
    }
    free(order.nodes);
}

/* If we were held up for so long that a writer caught up with us, what we copied may be torn. */
static bool was_overtaken(const struct rings *rings, const uint64_t *firsts)
{
    for (uint32_t cpu = 0; cpu < rings->maps.cpu_count; cpu++)
        if (head_of(rings, cpu) - firsts[cpu] > capacity(rings))
            return true;
    return false;
}

bool rings_read(struct rings *rings, struct entries *out, struct events *losses)
{
    const uint32_t cpus = rings->maps.cpu_count;
    const size_t losses_before = losses->count;
    const size_t entries_before = out->count;
    const nanos now = nanos_now();
    nanos *times = mem_alloc(cpus, sizeof *times);
    uint64_t *firsts = mem_alloc(cpus, sizeof *firsts);
    size_t most = out->count;
    nanos earliest = now;
    for (uint32_t cpu = 0; cpu < cpus; cpu++)
        rings->places[cpu].end = head_of(rings, cpu);
    for (uint32_t cpu = 0; cpu < cpus; cpu++) {
        skip_overrun(rings, cpu, losses);
        firsts[cpu] = rings->places[cpu].next;
        most += rings->places[cpu].end - firsts[cpu];
        times[cpu] = time_of_next(rings, cpu, now);
        earliest = MIN(earliest, times[cpu]);
    }
    VEC_RESERVE(out, most);
    merge(rings, times, now, out);
    if (was_overtaken(rings, firsts)) {
        out->count = entries_before;
        for (uint32_t cpu = 0; cpu < cpus; cpu++) {
            struct ring_place *place = &rings->places[cpu];
            place->last = now;
            note_loss(losses, cpu, earliest, now, place->next - firsts[cpu]);
        }
    }
    free(firsts);
    free(times);
    return losses->count == losses_before;
}

void rings_close(struct rings *rings)
{
    free(rings->places);
}
