#include "loader/share.h"

#include "base/memory.h"
#include "store/graph/holders.h"

typedef struct deal {
    rh_i_share *shares;
    int parts;
    int ranks;
    int piles;
    size_t total;
} deal;

/* The quotas of the ranks below end that hold a pile, together. */
static size_t quotas(const deal *self, int pile, int end)
{
    size_t ranks = (size_t)self->ranks;
    size_t sum = 0;
    for (int rank = pile; rank < end; rank += self->piles)
        sum += self->total / ranks + ((size_t)rank < self->total % ranks);
    return sum;
}

static size_t pile_size(const deal *self, int pile)
{
    size_t size = 0;
    for (int part = pile; part < self->parts; part += self->piles)
        size += self->shares[part].count;
    return size;
}

static size_t excess(size_t value, size_t bound)
{
    return value > bound ? value - bound : 0;
}

/* What the ranks below end lack after taking from their own piles. */
static size_t shortfall(const deal *self, int end)
{
    size_t sum = 0;
    for (int pile = 0; pile < self->piles; pile++)
        sum += excess(quotas(self, pile, end), pile_size(self, pile));
    return sum;
}

/* Take places first up to end of a pile, whose parts lie end to end. */
static size_t take(const deal *self, int pile, size_t first, size_t end)
{
    size_t taken = 0;
    size_t start = 0;
    for (int part = pile; part < self->parts; part += self->piles) {
        rh_i_share *share = &self->shares[part];
        share->first = rh_i_min(excess(first, start), share->count);
        share->end = rh_i_min(excess(end, start), share->count);
        taken += share->end - share->first;
        start += share->count;
    }
    return taken;
}

size_t rh_i_share_deal(rh_i_share *shares, int parts, int rank, int ranks)
{
    deal self = {shares, parts, ranks, rh_i_replica_group_count(parts, ranks), 0};
    for (int part = 0; part < parts; part++)
        self.total += shares[part].count;

    /* This rank's stretch of all the piles' leftovers. If it has any, its own pile has none. */
    size_t first = shortfall(&self, rank);
    size_t end = shortfall(&self, rank + 1);
    size_t start = 0;
    size_t taken = 0;
    for (int pile = 0; pile < self.piles; pile++) {
        size_t kept = quotas(&self, pile, ranks);
        if (pile == rank % self.piles)
            taken += take(&self, pile, quotas(&self, pile, rank), quotas(&self, pile, rank + 1));
        else
            taken += take(&self, pile, kept + excess(first, start), kept + excess(end, start));
        start += excess(pile_size(&self, pile), kept);
    }
    return taken;
}
