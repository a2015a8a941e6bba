#include "array/group.h"

#include <string.h>

#include "base/clock.h"

/* The most that one step of a broadcast or a reduction moves. */
enum { PIECE_BYTES = 1 << 20 };

rh_i_range rh_i_group_share_of(const rh_i_group *group, int rank, int64_t count)
{
    const int64_t each = count / rh_i_group_size(group);
    const int64_t longer = count % rh_i_group_size(group);
    const int64_t first = rank * each + (rank < longer ? rank : longer);
    return (rh_i_range){first, first + each + (rank < longer)};
}

int rh_i_group_rank_of(const rh_i_group *group, int64_t item, int64_t count)
{
    const int64_t each = count / rh_i_group_size(group);
    const int64_t longer = count % rh_i_group_size(group);
    return (int)(item < longer * (each + 1) ? item / (each + 1) : (item - longer) / each);
}

/* Take the outcome of one of the channel's collectives. */
static rh_status keep(rh_i_group *group, rh_status status)
{
    rh_i_failure_keep(&group->failure, status);
    group->met_at = rh_i_now();
    group->is_exchanging = false;
    return status;
}

/* One handshake, which tells whether any rank is still at work. */
static rh_status meet(rh_i_group *group, rh_status status, bool *is_working)
{
    if (group->failure.status != RH_OK)
        return rh_i_failure_raise(&group->failure);
    return keep(group, group->collectives->agree_any(group->channel, status, is_working));
}

rh_status rh_i_group_heartbeat(rh_i_group *group)
{
    if (!group || group->size == 1 || group->is_exchanging)
        return RH_OK;
    bool is_due = rh_i_now() - group->met_at >= group->heartbeat_seconds;
    return is_due ? meet(group, RH_OK, &(bool){true}) : rh_i_failure_raise(&group->failure);
}

/* Every collective opens with this, which answers heartbeats until all ranks have come. */
rh_status rh_i_group_agree(rh_i_group *group, rh_status status)
{
    bool is_working = rh_i_group_size(group) > 1;
    while (is_working) {
        is_working = false;
        status = meet(group, status, &is_working);
    }
    return status;
}

static rh_status out_of_step(void)
{
    return rh_i_fail(RH_ERR_MISMATCH, "the ranks have read different inputs; all must see the "
                                      "same files, and pass the same whole arrays");
}

rh_status rh_i_group_compare(rh_i_group *group, rh_status status, uint64_t digest)
{
    int64_t bits[] = {(int64_t)digest, (int64_t)~digest};
    status = rh_i_group_all_reduce(group, status, RH_I_BIT_OR, bits, RH_I_COUNT_OF(bits));
    return status == RH_OK && (bits[0] & bits[1]) != 0 ? out_of_step() : status;
}

rh_status rh_i_group_all_gather_each(rh_i_group *group, rh_status status, rh_i_bytes own,
                                     rh_i_take_fn *take, void *user)
{
    status = rh_i_group_agree(group, status);
    if (status != RH_OK || rh_i_group_size(group) == 1)
        return status == RH_OK ? take(user, 0, own) : status;
    group->is_exchanging = true;
    return keep(group, group->collectives->all_gather_each(group->channel, own, take, user));
}

typedef struct gathering {
    char *all;
    size_t bytes;
} gathering;

static rh_status take_value(void *user, int rank, rh_i_bytes value)
{
    const gathering *self = user;
    if (value.size != self->bytes)
        return out_of_step();
    memcpy(self->all + (size_t)rank * value.size, value.data, value.size);
    return RH_OK;
}

rh_status rh_i_group_all_gather(rh_i_group *group, rh_status status, const void *value,
                                size_t bytes, void *all)
{
    return rh_i_group_all_gather_each(group, status, (rh_i_bytes){value, bytes}, take_value,
                                      &(gathering){all, bytes});
}

rh_status rh_i_group_broadcast(rh_i_group *group, rh_status status, int root, void *data,
                               size_t bytes)
{
    rh_i_buffer piece = {0};
    for (size_t done = 0; status == RH_OK && rh_i_group_size(group) > 1 && done < bytes;
         done += PIECE_BYTES) {
        const size_t size = rh_i_min(PIECE_BYTES, bytes - done);
        piece.size = 0;
        if (group->rank == root)
            status = rh_i_buffer_append(&piece, (char *)data + done, size);
        status = rh_i_group_agree(group, status);
        if (status == RH_OK)
            status = keep(group, group->collectives->broadcast(group->channel, root, &piece));
        if (status == RH_OK && piece.size != size)
            status = out_of_step();
        if (status == RH_OK)
            memcpy((char *)data + done, piece.data, size);
    }
    rh_i_buffer_free(&piece);
    return rh_i_group_agree(group, status);
}

rh_status rh_i_group_all_to_all(rh_i_group *group, rh_status status, rh_i_pack_fn *pack,
                                rh_i_take_fn *take, void *user)
{
    status = rh_i_group_agree(group, status);
    if (status != RH_OK)
        return status;
    group->is_exchanging = true;
    return keep(group, group->collectives->all_to_all(group->channel, pack, take, user));
}

/* Each rank reduces its share of the values, and then hands it to all. */
typedef struct reduction {
    const rh_i_group *group;
    rh_i_reduce_op op;
    int64_t *values;
    size_t count;
    bool is_reduced;
} reduction;

/* The values that pass between this rank and another. */
static int64_t *share_of(const reduction *self, int peer, bool is_sent, size_t *count)
{
    const int rank = is_sent == self->is_reduced ? self->group->rank : peer;
    const rh_i_range share = rh_i_group_share_of(self->group, rank, (int64_t)self->count);
    *count = peer == self->group->rank ? 0 : (size_t)(share.end - share.first);
    return self->values + share.first;
}

static rh_status pack_share(void *user, int rank, size_t room, rh_i_buffer *out, bool *more)
{
    (void)room, (void)more;
    size_t count = 0;
    const int64_t *values = share_of(user, rank, true, &count);
    return count > 0 ? rh_i_buffer_append(out, values, count * sizeof *values) : RH_OK;
}

static int64_t combine(rh_i_reduce_op op, int64_t a, int64_t b)
{
    if (op == RH_I_SUM)
        return (int64_t)((uint64_t)a + (uint64_t)b);
    return op == RH_I_BIT_OR ? a | b : a > b ? a : b;
}

static rh_status take_share(void *user, int rank, rh_i_bytes bytes)
{
    const reduction *self = user;
    const int64_t *theirs = (const int64_t *)bytes.data;
    size_t count = 0;
    int64_t *values = share_of(self, rank, false, &count);
    if (bytes.size != count * sizeof *values)
        return out_of_step();
    for (size_t i = 0; i < count; i++)
        values[i] = self->is_reduced ? theirs[i] : combine(self->op, values[i], theirs[i]);
    return RH_OK;
}

rh_status rh_i_group_all_reduce(rh_i_group *group, rh_status status, rh_i_reduce_op op,
                                int64_t *values, size_t count)
{
    const size_t step = PIECE_BYTES / sizeof *values;
    status = rh_i_group_agree(group, status);
    for (size_t done = 0; status == RH_OK && rh_i_group_size(group) > 1 && done < count;
         done += step) {
        reduction piece = {group, op, values + done, rh_i_min(step, count - done), false};
        status = rh_i_group_all_to_all(group, status, pack_share, take_share, &piece);
        piece.is_reduced = true;
        status = rh_i_group_all_to_all(group, status, pack_share, take_share, &piece);
    }
    return status;
}
