#include "loader/seed_list.h"
#include "util/random.h"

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

/* The streams under an epoch's key. */
enum { BATCH_KEYS, SHUFFLE_KEYS };

/* A Feistel network on fewer bits than this is measurably far from uniform. */
enum { FEWEST_BITS = 8 };

rh_i_shuffle rh_i_shuffle_make(uint64_t key, uint64_t count)
{
    unsigned bits = FEWEST_BITS;
    while (bits < 64 && count > UINT64_C(1) << bits)
        bits++;

    rh_i_shuffle shuffle = {.count = count, .low_bits = bits / 2, .high_bits = bits - bits / 2};
    for (uint64_t round = 0; round < RH_I_SHUFFLE_ROUNDS; round++)
        shuffle.round_keys[round] = rh_i_subkey(key, round);
    return shuffle;
}

static uint64_t lowest(uint64_t value, unsigned bits)
{
    return value & ((UINT64_C(1) << bits) - 1);
}

/* A bijection on the numbers of low_bits + high_bits bits. */
static uint64_t feistel(const rh_i_shuffle *shuffle, uint64_t value)
{
    uint64_t low = lowest(value, shuffle->low_bits);
    uint64_t high = value >> shuffle->low_bits;
    for (int round = 0; round < RH_I_SHUFFLE_ROUNDS; round += 2) {
        high ^= lowest(rh_i_scramble(shuffle->round_keys[round] + low), shuffle->high_bits);
        low ^= lowest(rh_i_scramble(shuffle->round_keys[round + 1] + high), shuffle->low_bits);
    }
    return high << shuffle->low_bits | low;
}

uint64_t rh_i_shuffle_at(const rh_i_shuffle *shuffle, uint64_t index)
{
    /* Following the cycle until it returns below count keeps the map a bijection. */
    do
        index = feistel(shuffle, index);
    while (index >= shuffle->count);
    return index;
}

static size_t divide(const rh_i_schedule *schedule, size_t count, size_t unit)
{
    return schedule->drop_last ? count / unit : rh_i_divide_up(count, unit);
}

int64_t rh_i_schedule_steps(const rh_i_schedule *schedule)
{
    if (schedule->listed.starts)
        return (int64_t)divide(schedule, schedule->listed.count, (size_t)schedule->ranks);
    size_t count = schedule->counts[0];
    for (int rank = 1; rank < schedule->ranks; rank++)
        count = schedule->drop_last ? rh_i_min(count, schedule->counts[rank])
                                    : rh_i_max(count, schedule->counts[rank]);
    size_t batches = divide(schedule, count, schedule->batch_size);
    return (int64_t)divide(schedule, batches, schedule->global ? (size_t)schedule->ranks : 1);
}

bool rh_i_schedule_can_stop(const rh_i_schedule *schedule, uint64_t batches)
{
    uint64_t ranks = (uint64_t)schedule->ranks;
    if (schedule->listed.starts)
        return batches <= schedule->listed.count && (schedule->global || batches % ranks == 0);
    if (schedule->global)
        return batches <= rh_i_divide_up(schedule->counts[0], schedule->batch_size);
    return batches % ranks == 0 && batches / ranks <= (uint64_t)rh_i_schedule_steps(schedule);
}

rh_i_epoch rh_i_schedule_epoch(const rh_i_schedule *schedule, uint64_t number, uint64_t skipped)
{
    uint64_t key = rh_i_subkey(schedule->random_seed, number);
    uint64_t list = schedule->global ? 0 : (uint64_t)schedule->rank;
    uint64_t shuffle_key = rh_i_subkey(rh_i_subkey(key, SHUFFLE_KEYS), list);
    return (rh_i_epoch){.number = number,
                        .skipped = skipped,
                        .key = key,
                        .shuffled = schedule->shuffle,
                        .shuffle = rh_i_shuffle_make(shuffle_key, schedule->counts[list]),
                        .rows = schedule->listed.rows};
}

static rh_i_seed_slice slice_of(const rh_i_schedule *schedule, const rh_i_epoch *epoch,
                                int64_t step, int rank)
{
    rh_i_seed_slice slice = {.number = (uint64_t)step * (uint64_t)schedule->ranks + (uint64_t)rank};
    const rh_i_batch_list *listed = &schedule->listed;
    if (listed->starts) {
        if (slice.number >= epoch->skipped && slice.number < listed->count) {
            slice.first =
                listed->own_starts ? listed->own_starts[step] : listed->starts[slice.number];
            slice.count = listed->starts[slice.number + 1] - listed->starts[slice.number];
        }
        return slice;
    }
    size_t batch = schedule->global ? slice.number : (size_t)step;
    size_t count = schedule->counts[rank];
    if (slice.number >= epoch->skipped && batch <= count / schedule->batch_size) {
        slice.first = batch * schedule->batch_size;
        slice.count = rh_i_min(schedule->batch_size, count - slice.first);
    }
    return slice;
}

rh_i_seed_slice rh_i_schedule_slice(const rh_i_schedule *schedule, const rh_i_epoch *epoch,
                                    int64_t step)
{
    rh_i_seed_slice slice = slice_of(schedule, epoch, step, schedule->rank);
    slice.key = rh_i_subkey(rh_i_subkey(epoch->key, BATCH_KEYS), slice.number);
    for (int rank = 0; rank < schedule->ranks; rank++)
        slice.step_count += slice_of(schedule, epoch, step, rank).count;
    return slice;
}
