/* Which of a fixed number of players is due first. It does a heap's job in a long merge, in about
 * half the time, because the places that a change touches are known beforehand.
 *
 * Player i is leaf `count + i` of a binary tree, and node n has the children 2n and 2n + 1. Each
 * inner node holds whoever lost there, and node 0 the winner of all. */
#ifndef WW_BASE_TOURNAMENT_H
#define WW_BASE_TOURNAMENT_H

#include "base/heap.h"

struct tournament {
    struct due *nodes; /* the caller frees them */
    size_t count;
};

/* `times` has at least one. Of equals, any may win. */
static inline struct tournament tournament_new(const nanos *times, size_t count)
{
    const struct tournament tournament = {mem_alloc(count, sizeof(struct due)), count};
    struct due *winners = mem_alloc(2 * count, sizeof *winners);
    for (size_t i = 0; i < count; i++)
        winners[count + i] = (struct due){times[i], (uint32_t)i};
    for (size_t node = count - 1; node; node--) {
        const bool second_wins = winners[2 * node + 1].time < winners[2 * node].time;
        winners[node] = winners[2 * node + second_wins];
        tournament.nodes[node] = winners[2 * node + !second_wins];
    }
    tournament.nodes[0] = winners[1];
    free(winners);
    return tournament;
}

static inline void tournament_delay_winner(struct tournament *tournament, nanos time)
{
    uint32_t number = tournament->nodes->number;
    for (size_t node = (tournament->count + number) / 2; node; node /= 2) {
        /* They change places by way of a mask, since a branch would often be guessed wrong. */
        struct due *loser = &tournament->nodes[node];
        const int64_t swaps = -(int64_t)(loser->time < time);
        const nanos times = (loser->time ^ time) & swaps;
        const uint32_t numbers = (loser->number ^ number) & (uint32_t)swaps;
        loser->time ^= times;
        loser->number ^= numbers;
        time ^= times;
        number ^= numbers;
    }
    tournament->nodes[0] = (struct due){time, number};
}

#endif
