#include <string.h>

#include "sample/draw.h"

enum {
    SEARCH_COST = 16, /* One search of a hub, in edges scanned. */
    DENSE =
        256 /* With a match in every so many entries, a bitmap orders them sooner than a sort. */
};

static inline bool precedes(const uint64_t *a, const uint64_t *b, size_t width)
{
    return a[0] < b[0] || (a[0] == b[0] && a[width - 1] < b[width - 1]);
}

/* A merge sort of items of one or two words, since qsort() may allocate. It is quick on long sorted
 * runs. spare is room for half of them. */
static void merge_sort(uint64_t *items, size_t count, size_t width, uint64_t *spare)
{
    if (count < 2)
        return;
    uint64_t *right = items + count / 2 * width;
    const uint64_t *end = items + count * width;
    merge_sort(items, count / 2, width, spare);
    merge_sort(right, count - count / 2, width, spare);
    if (!precedes(right, right - width, width))
        return;
    const uint64_t *left = memcpy(spare, items, count / 2 * width * sizeof *items);
    for (uint64_t *to = items; to < right; to += width) {
        bool from_right = right < end && precedes(right, left, width);
        const uint64_t *from = from_right ? right : left;
        to[0] = from[0];
        to[width - 1] = from[width - 1];
        right += from_right ? width : 0;
        left += from_right ? 0 : width;
    }
}

/* Sort what follows an offset, using the room after the buffer's end. */
static rh_status sort_tail(rh_i_buffer *buffer, size_t offset, size_t width)
{
    size_t size = buffer->size;
    uint64_t *spare = rh_i_buffer_extend(buffer, (size - offset) / 2, 1);
    if (!spare)
        return RH_ERR_NOMEM;
    merge_sort((uint64_t *)(buffer->data + offset), (size - offset) / (width * sizeof *spare),
               width, spare);
    buffer->size = size;
    return RH_OK;
}

rh_status rh_i_pairs_sort(rh_i_buffer *pairs)
{
    return sort_tail(pairs, 0, 2);
}

static size_t pairs_before(rh_i_source_pairs pairs, uint64_t group, uint64_t source)
{
    size_t first = 0;
    for (size_t count = pairs.count; count > 0; count /= 2) {
        rh_i_source_pair middle = pairs.at[first + count / 2];
        bool before = (middle.group < group) | ((middle.group == group) & (middle.source < source));
        first += (count - count / 2) & (0 - (size_t)before);
    }
    return first;
}

rh_i_source_pairs rh_i_pairs_of(rh_i_source_pairs all, uint64_t group)
{
    size_t first = pairs_before(all, group, 0);
    if (first == all.count || all.at[first].group != group)
        return (rh_i_source_pairs){0};
    rh_i_source_pairs rest = {.at = all.at + first, .count = all.count - first};
    return (rh_i_source_pairs){rest.at, pairs_before(rest, group, UINT64_MAX), all.related};
}

static bool has_source(rh_i_source_pairs group, uint64_t source)
{
    size_t at = group.count > 0 ? pairs_before(group, group.at->group, source) : 0;
    return at < group.count && group.at[at].source == source;
}

static bool has_related(const rh_i_adjacency *edges, rh_i_source_pairs group, size_t entry,
                        uint64_t source)
{
    /* Few entries come from any of the sources, so few relations are read. */
    uint64_t first = rh_i_related_source((rh_id)source, 0);
    size_t at = pairs_before(group, group.at->group, first);
    if (at == group.count || group.at[at].source >= first + RH_I_RELATION_LIMIT)
        return false;
    long double relation = rh_i_dtype_value(edges->relation_dtype, edges->relations,
                                            rh_i_entry_field(edges, entry, RH_I_POSITION));
    return relation >= 0 && relation < RH_I_RELATION_LIMIT &&
           has_source(group, first + (uint64_t)relation);
}

static inline bool has_entry(const rh_i_adjacency *edges, rh_i_source_pairs group, size_t entry)
{
    uint64_t source = rh_i_entry_field(edges, entry, RH_I_SOURCE);
    return group.related ? has_related(edges, group, entry, source) : has_source(group, source);
}

static inline bool passes(const rh_i_adjacency *edges, const rh_i_filter *filter, size_t entry)
{
    return has_entry(edges, filter->sought, entry) && !has_entry(edges, filter->unless, entry);
}

static rh_status scan(const rh_i_adjacency *edges, const rh_i_filter *filter, rh_i_buffer *out)
{
    uint64_t *next = rh_i_buffer_extend(out, filter->range.count, sizeof *next);
    if (!next)
        return RH_ERR_NOMEM;
    for (size_t i = 0; i < filter->range.count; i++) {
        *next = filter->range.first + i;
        next += passes(edges, filter, *next);
    }
    out->size = (size_t)((char *)next - out->data);
    return RH_OK;
}

/* Replace runs of a hub's order, which follow an offset, by the entries that they list, rising. */
static rh_status expand_runs(const rh_i_in_list *hub, size_t row_first, size_t offset, size_t total,
                             rh_i_buffer *out)
{
    size_t run_count = (out->size - offset) / sizeof(rh_i_entry_range);
    size_t words = total > hub->count / DENSE ? hub->count / 64 + 1 : 0;
    if (!rh_i_buffer_extend(out, total + words, sizeof(uint64_t)))
        return RH_ERR_NOMEM;
    uint64_t *next = (uint64_t *)(out->data + offset);
    const rh_i_entry_range *runs = memmove(next + total, next, run_count * sizeof *runs);
    uint64_t *bitmap = memset(next + total + 2 * run_count, 0, words * sizeof *bitmap);
    const rh_i_ids order = hub->order;
    for (size_t run = 0; run < run_count; run++) {
        for (size_t i = runs[run].first, end = i + runs[run].count; i < end; i++) {
            uint64_t place = rh_i_ids_at(order, i);
            if (words > 0)
                bitmap[place / 64] |= UINT64_C(1) << (place % 64);
            else
                *next++ = row_first + place;
        }
    }
    for (size_t word = 0; word < words; word++)
        for (uint64_t bits = bitmap[word]; bits != 0; bits &= bits - 1)
            *next++ = row_first + word * 64 + (size_t)__builtin_ctzll(bits);
    out->size = offset + total * sizeof *next;
    return words > 0 ? RH_OK : sort_tail(out, offset, 1);
}

static uint64_t source_at(rh_i_source_pairs group, size_t index)
{
    return group.at[index].source / (group.related ? RH_I_RELATION_LIMIT : 1);
}

/* Keep those of the entries from an offset on that pass. */
static void narrow(const rh_i_adjacency *edges, const rh_i_filter *filter, size_t offset,
                   rh_i_buffer *out)
{
    uint64_t *next = (uint64_t *)(out->data + offset);
    for (const uint64_t *entry = next; (const char *)entry < out->data + out->size; entry++) {
        *next = *entry;
        next += passes(edges, filter, *entry);
    }
    out->size = (size_t)((char *)next - out->data);
}

/* A hub is ordered by source alone, so relations are left to narrow(). */
static rh_status search(const rh_i_adjacency *edges, const rh_i_filter *filter, rh_i_buffer *out)
{
    rh_i_entry_range row = rh_i_entries_of(edges, filter->row);
    bool indexed = edges->csc.records.data != NULL;
    rh_i_in_list hub = {.sources = {rh_i_source_address(edges, row.first),
                                    indexed ? edges->csc.records.wide : edges->sources.wide},
                        .stride = indexed ? RH_I_FIELDS : 1,
                        .count = row.count};
    size_t first = filter->range.first - row.first;
    size_t offset = out->size;
    size_t total = 0;
    rh_status status = rh_i_hub_sort(edges->graph, &hub);
    for (size_t i = 0; i < filter->sought.count && status == RH_OK; i++) {
        uint64_t source = source_at(filter->sought, i);
        if ((i > 0 && source == source_at(filter->sought, i - 1)) ||
            (!filter->unless.related && has_source(filter->unless, source)))
            continue;
        rh_i_entry_range run = {rh_i_hub_search(&hub, source, first), 0};
        run.count = rh_i_hub_search(&hub, source, first + filter->range.count) - run.first;
        total += run.count;
        status = rh_i_buffer_append(out, &run, sizeof run);
    }
    return status == RH_OK ? expand_runs(&hub, row.first, offset, total, out) : status;
}

rh_status rh_i_filter_entries(const rh_i_adjacency *edges, const rh_i_filter *filter,
                              rh_i_buffer *out, uint64_t *scanned)
{
    if (filter->range.count <= rh_i_max(RH_I_HUB_EDGES, SEARCH_COST * filter->sought.count)) {
        *scanned += filter->range.count;
        return scan(edges, filter, out);
    }
    size_t size = out->size;
    rh_status status = search(edges, filter, out);
    *scanned += filter->sought.count + (out->size - size) / sizeof(uint64_t);
    if (status == RH_OK && (filter->sought.related || filter->unless.related))
        narrow(edges, filter, size, out);
    return status;
}
