#include "loader/share.h"

#include "base/memory.h"
#include "store/graph/graph.h"

/* A replica group is the parts that the same ranks hold by default. */
typedef struct split {
    rh_i_share *shares;
    int parts;
    int ranks;
    int groups;
    size_t total;
} split;

/* The quotas of the ranks below end that hold a group, together. */
static size_t quotas(const split *self, int group, int end)
{
    size_t ranks = (size_t)self->ranks;
    size_t sum = 0;
    for (int rank = group; rank < end; rank += self->groups)
        sum += self->total / ranks + ((size_t)rank < self->total % ranks);
    return sum;
}

static size_t group_size(const split *self, int group)
{
    size_t size = 0;
    for (int part = group; part < self->parts; part += self->groups)
        size += self->shares[part].count;
    return size;
}

static size_t excess(size_t value, size_t bound)
{
    return value > bound ? value - bound : 0;
}

/* What the ranks below end lack after taking from their own groups. */
static size_t shortfall(const split *self, int end)
{
    size_t sum = 0;
    for (int group = 0; group < self->groups; group++)
        sum += excess(quotas(self, group, end), group_size(self, group));
    return sum;
}

/* Take places first up to end of a group, whose parts lie end to end. */
static size_t take(const split *self, int group, size_t first, size_t end)
{
    size_t taken = 0;
    size_t start = 0;
    for (int part = group; part < self->parts; part += self->groups) {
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
    split self = {shares, parts, ranks, rh_i_replica_group_count(parts, ranks), 0};
    for (int part = 0; part < parts; part++)
        self.total += shares[part].count;

    /* This rank's range of all the groups' leftovers. If it has any, its own group has none. */
    size_t first = shortfall(&self, rank);
    size_t end = shortfall(&self, rank + 1);
    size_t start = 0;
    size_t taken = 0;
    for (int group = 0; group < self.groups; group++) {
        size_t kept = quotas(&self, group, ranks);
        if (group == rank % self.groups)
            taken += take(&self, group, quotas(&self, group, rank), quotas(&self, group, rank + 1));
        else
            taken += take(&self, group, kept + excess(first, start), kept + excess(end, start));
        start += excess(group_size(&self, group), kept);
    }
    return taken;
}
