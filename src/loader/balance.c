/* The largest graph goes first, each to the emptiest share that has room: Graham's rule. Then the
 * fullest and the emptiest share exchange graphs, for as long as that brings them closer. */
#include "loader/balance.h"

#include <stdlib.h>
#include <string.h>

enum { SWAPS_FOR_EACH_SHARE = 2 };

typedef struct item {
    int64_t nodes;
    size_t place; /* In the step. */
} item;

typedef struct share {
    item *items; /* By falling nodes. */
    size_t count, quota;
    int64_t nodes;
} share;

static int by_falling_nodes(const void *left, const void *right)
{
    const item *a = left, *b = right;
    if (a->nodes != b->nodes)
        return a->nodes > b->nodes ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

static bool is_emptier(const share *a, const share *b)
{
    return a->nodes < b->nodes || (a->nodes == b->nodes && a < b);
}

static void sift_down(share **heap, size_t count)
{
    for (size_t at = 0, child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && is_emptier(heap[child + 1], heap[child]);
        if (!is_emptier(heap[child], heap[at]))
            return;
        share *parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

/* The heap has the shares that have room. */
static void deal(const item *sorted, size_t count, share **heap, size_t open)
{
    for (const item *next = sorted; next < sorted + count; next++) {
        share *emptiest = heap[0];
        emptiest->items[emptiest->count++] = *next;
        emptiest->nodes += next->nodes;
        if (emptiest->count == emptiest->quota)
            heap[0] = heap[--open];
        sift_down(heap, open);
    }
}

static void replace(share *self, size_t at, item taken)
{
    self->nodes += taken.nodes - self->items[at].nodes;
    for (; at > 0 && self->items[at - 1].nodes < taken.nodes; at--)
        self->items[at] = self->items[at - 1];
    for (; at + 1 < self->count && self->items[at + 1].nodes > taken.nodes; at++)
        self->items[at] = self->items[at + 1];
    self->items[at] = taken;
}

/* Exchange the two graphs that leave the least gap. False if none lessens it. */
static bool swap_best(share *full, share *empty)
{
    const int64_t gap = full->nodes - empty->nodes;
    int64_t least = gap;
    size_t best[2] = {0, 0};
    for (size_t i = 0, j = 0; i < full->count && j < empty->count;) {
        int64_t left = gap - 2 * (full->items[i].nodes - empty->items[j].nodes);
        if (llabs(left) < least) {
            least = llabs(left);
            best[0] = i;
            best[1] = j;
        }
        i += left < 0;
        j += left >= 0;
    }
    if (least == gap)
        return false;
    item given = full->items[best[0]];
    replace(full, best[0], empty->items[best[1]]);
    replace(empty, best[1], given);
    return true;
}

/* Returns the nodes of the fullest share. */
static int64_t even_out(share *shares, size_t count)
{
    for (size_t swaps = 0;; swaps++) {
        share *full = shares, *empty = shares;
        for (share *each = shares; each < shares + count; each++) {
            full = each->nodes > full->nodes ? each : full;
            empty = each->nodes < empty->nodes ? each : empty;
        }
        if (swaps == SWAPS_FOR_EACH_SHARE * count || !swap_best(full, empty))
            return full->nodes;
    }
}

static int64_t fullest_as_given(const rh_i_extent *sizes, const size_t *starts, size_t count)
{
    int64_t most = 0;
    for (size_t n = 0; n < count; n++) {
        int64_t nodes = 0;
        for (size_t at = starts[n]; at < starts[n + 1]; at++)
            nodes += sizes[at - starts[0]].nodes;
        most = nodes > most ? nodes : most;
    }
    return most;
}

/* Note each graph's share. False if one has more edges than the budget. */
static bool note_owners(const rh_i_balancer *self, const rh_i_extent *sizes, const share *shares,
                        size_t count, size_t *owners)
{
    for (size_t n = 0; n < count; n++) {
        int64_t edges = 0;
        for (const item *each = shares[n].items; each < shares[n].items + shares[n].count; each++) {
            owners[each->place] = n;
            edges += sizes[each->place].edges;
        }
        if (edges > self->budget.edges)
            return false;
    }
    return true;
}

rh_status rh_i_balance(rh_i_balancer *self, const rh_i_extent *sizes, int64_t *rows, size_t *starts,
                       size_t share_count)
{
    size_t count = starts[share_count] - starts[0];
    item *sorted = rh_i_buffer_reset(&self->sorted, count, sizeof *sorted);
    item *dealt = rh_i_buffer_reset(&self->dealt, count, sizeof *dealt);
    share *shares = rh_i_buffer_reset(&self->shares, share_count, sizeof *shares);
    share **heap = rh_i_buffer_reset(&self->heap, share_count, sizeof(share *));
    size_t *owners = rh_i_buffer_reset(&self->owners, count, sizeof *owners);
    int64_t *given = rh_i_buffer_reset(&self->rows, count, sizeof *given);
    if (!sorted || !dealt || !shares || !heap || !owners || !given)
        return RH_ERR_NOMEM;

    for (size_t place = 0; place < count; place++)
        sorted[place] = (item){sizes[place].nodes, place};
    qsort(sorted, count, sizeof *sorted, by_falling_nodes);
    for (size_t n = 0, first = 0; n < share_count; first += shares[n++].quota) {
        shares[n] =
            (share){dealt + first, .quota = count / share_count + (n < count % share_count)};
        heap[n] = &shares[n];
    }
    deal(sorted, count, heap, rh_i_min(share_count, count));
    if (even_out(shares, share_count) > fullest_as_given(sizes, starts, share_count) ||
        !note_owners(self, sizes, shares, share_count, owners))
        return RH_OK;

    memcpy(given, rows, count * sizeof *rows);
    for (size_t n = 0; n < share_count; n++) {
        starts[n + 1] = starts[n] + shares[n].quota;
        shares[n].count = 0;
    }
    for (size_t place = 0; place < count; place++)
        rows[starts[owners[place]] - starts[0] + shares[owners[place]].count++] = given[place];
    return RH_OK;
}

void rh_i_balancer_free(rh_i_balancer *self)
{
    rh_i_buffer *buffers[] = {&self->sorted, &self->dealt,  &self->shares,
                              &self->heap,   &self->owners, &self->rows};
    for (size_t i = 0; i < RH_I_COUNT_OF(buffers); i++)
        rh_i_buffer_free(buffers[i]);
}
