#include "sample/wire.h"

#include <endian.h>
#include <string.h>

#include "format/schema.h"

/* Room for count elements and their padding, or when reading the next so many; NULL on failure. */
static void *next(rh_i_wire *wire, size_t count, size_t size)
{
    if (wire->status != RH_OK)
        return NULL;
    void *data = NULL;
    size_t padding = (0 - count * size) % RH_I_WORD;
    if (!wire->out) {
        data = (void *)rh_i_bytes_take(&wire->in, count, size);
        if (!data || !rh_i_bytes_take(&wire->in, padding, 1))
            wire->status = RH_ERR_FORMAT;
    } else if ((data = rh_i_buffer_extend(wire->out, count * size + padding, 1))) {
        memset((char *)data + count * size, 0, padding);
    } else {
        wire->status = RH_ERR_NOMEM;
    }
    return wire->status == RH_OK ? data : NULL;
}

static void refuse(rh_i_wire *wire, const char *what)
{
    if (wire->status == RH_OK)
        wire->status = rh_i_fail(RH_ERR_FORMAT, "a message about sampling has %s", what);
}

void rh_i_wire_value(rh_i_wire *wire, void *value, size_t bytes)
{
    void *data = next(wire, bytes, 1);
    if (data && bytes > 0)
        memcpy(wire->out ? data : value, wire->out ? value : data, bytes);
}

/* The number that was written. It is 0 after a failure. */
static uint64_t number(rh_i_wire *wire, uint64_t value)
{
    RH_I_WIRE(wire, value);
    return wire->status == RH_OK ? value : 0;
}

static const char *pointer_at(const rh_i_wire *wire, const void *field)
{
    const char *pointer = NULL;
    if (wire->out)
        memcpy((void *)&pointer, field, sizeof pointer);
    return pointer;
}

static void set_pointer(const rh_i_wire *wire, void *field, const void *pointer)
{
    if (!wire->out)
        memcpy(field, (const void *)&pointer, sizeof pointer);
}

void rh_i_wire_view(rh_i_wire *wire, void *field, size_t count, size_t size)
{
    const char *array = pointer_at(wire, field);
    void *data = number(wire, array != NULL) ? next(wire, count, size) : NULL;
    if (data && array)
        memcpy(data, array, count * size);
    set_pointer(wire, field, data);
}

static void text(rh_i_wire *wire, const char **field)
{
    size_t size = number(wire, wire->out && *field ? strlen(*field) + 1 : 0);
    rh_i_wire_view(wire, (void *)field, size, 1);
    if (wire->status == RH_OK && *field && (size == 0 || (*field)[size - 1] != '\0'))
        refuse(wire, "a name with no end");
}

/* Make an empty buffer as long as the one that was written. */
static bool resize(rh_i_wire *wire, rh_i_buffer *buffer, size_t count, size_t size)
{
    if (!wire->out && count == 0)
        buffer->size = 0;
    else if (!wire->out && !rh_i_buffer_reset(buffer, count, size))
        wire->status = RH_ERR_NOMEM;
    return wire->status == RH_OK;
}

static void fanouts(rh_i_wire *wire, rh_sampler_options *options, rh_i_buffer *room)
{
    rh_i_wire_view(wire, (void *)&options->fanout, options->hops, sizeof *options->fanout);
    size_t count = wire->status == RH_OK ? options->type_fanout_count : 0;
    if (!wire->out && count > wire->in.size)
        refuse(wire, "too many fan-outs");
    if (wire->status != RH_OK || !resize(wire, room, count, sizeof(rh_fanout)))
        return;
    set_pointer(wire, (void *)&options->type_fanouts, room ? room->data : NULL);
    for (size_t i = 0; i < count; i++) {
        rh_fanout each = wire->out ? options->type_fanouts[i] : (rh_fanout){0};
        text(wire, &each.edge_type);
        RH_I_WIRE(wire, each.hops);
        rh_i_wire_view(wire, (void *)&each.counts, each.hops, sizeof *each.counts);
        if (!wire->out)
            ((rh_fanout *)room->data)[i] = each;
    }
}

void rh_i_wire_options(rh_i_wire *wire, rh_sampler_options *options, const rh_i_plan *plan,
                       rh_i_buffer *type_fanouts)
{
    /* A plan's copy has no pointers, so one that is not listed below arrives as NULL. */
    rh_sampler_options numbers = plan ? plan->options : *options;
    RH_I_WIRE(wire, numbers);
    if (!wire->out) {
        *options = numbers;
        options->struct_size = sizeof *options;
        options->attrs = NULL;
        options->attr_count = 0;
        options->sample_fn = NULL;
        options->negative_source_weights = options->negative_target_weights = NULL;
    }
    const char **names[] = {&options->seed_type,
                            &options->weight_attr,
                            &options->mask_attr,
                            &options->time_attr,
                            &options->negative_weight_attr,
                            &options->reverse_type,
                            &options->degree_weight_attr,
                            &options->split,
                            &options->relation_attr,
                            &options->positive_type,
                            &options->negative_type};
    for (size_t i = 0; i < RH_I_COUNT_OF(names); i++)
        text(wire, names[i]);
    rh_i_wire_view(wire, (void *)&options->time_window, 1, rh_dtype_size(options->window_dtype));
    fanouts(wire, options, type_fanouts);
}

void rh_i_wire_seeds(rh_i_wire *wire, rh_seeds *seeds)
{
    RH_I_WIRE(wire, seeds->count);
    RH_I_WIRE(wire, seeds->label_width);
    RH_I_WIRE(wire, seeds->time_dtype);
    RH_I_WIRE(wire, seeds->label_dtype);
    RH_I_WIRE(wire, seeds->time_unit);
    rh_i_wire_view(wire, (void *)&seeds->ids, seeds->count, sizeof *seeds->ids);
    rh_i_wire_view(wire, (void *)&seeds->targets, seeds->count, sizeof *seeds->targets);
    rh_i_wire_view(wire, (void *)&seeds->relations, seeds->count, sizeof *seeds->relations);
    rh_i_wire_view(wire, (void *)&seeds->times, seeds->count, rh_dtype_size(seeds->time_dtype));
    rh_i_wire_view(wire, (void *)&seeds->labels, seeds->count,
                   seeds->label_width * rh_dtype_size(seeds->label_dtype));
}

/* A batch's numbers travel in as few bytes as the greatest needs, and its edges' targets as runs.
 * So on a slow link, its structure costs about as much as the draws that it replaces. */
enum { RUNS = 0 };

typedef struct run {
    uint32_t value;
    uint32_t length;
} run;

/* Each number is moved as a whole word, low bytes first, so the last one needs room to spare. */
static char *next_packed(rh_i_wire *wire, size_t count, size_t width)
{
    return next(wire, count * width + sizeof(int64_t) - width, 1);
}

static void write_numbers(rh_i_wire *wire, const int64_t *values, size_t count)
{
    uint64_t bits = (uint64_t)values[0];
    size_t run_count = 1, width = 1;
    for (size_t i = 1; i < count; i++) {
        bits |= (uint64_t)values[i];
        run_count += values[i] != values[i - 1];
    }
    while (width < sizeof bits && bits >> 8 * width)
        width++;
    if ((bits | count) > UINT32_MAX || run_count * sizeof(run) >= count * width) {
        char *packed = next_packed(wire, count, number(wire, width));
        for (size_t i = 0; packed && i < count; i++)
            memcpy(packed + i * width, &(uint64_t){htole64((uint64_t)values[i])}, sizeof *values);
        return;
    }
    number(wire, RUNS);
    run *runs = next(wire, number(wire, run_count), sizeof *runs);
    for (size_t i = 0, first = 0; runs && i < count; first = i) {
        while (i < count && values[i] == values[first])
            i++;
        *runs++ = (run){(uint32_t)values[first], (uint32_t)(i - first)};
    }
}

static void read_runs(rh_i_wire *wire, int64_t *values, size_t count)
{
    size_t run_count = number(wire, 0);
    const run *runs = next(wire, run_count, sizeof *runs);
    size_t at = 0;
    for (size_t i = 0; runs && i < run_count && runs[i].length <= count - at; i++)
        for (size_t end = at + runs[i].length; at < end; at++)
            values[at] = runs[i].value;
    if (at != count)
        refuse(wire, "runs of the wrong length");
}

static void read_numbers(rh_i_wire *wire, int64_t *values, size_t count)
{
    size_t width = number(wire, 0);
    if (width > sizeof *values)
        refuse(wire, "numbers of no known width");
    if (width == RUNS || wire->status != RH_OK) {
        read_runs(wire, values, count);
        return;
    }
    const char *packed = next_packed(wire, count, width);
    uint64_t mask = UINT64_MAX >> 8 * (sizeof mask - width);
    for (size_t i = 0; packed && i < count; i++) {
        uint64_t word;
        memcpy(&word, packed + i * width, sizeof word);
        values[i] = (int64_t)(le64toh(word) & mask);
    }
}

/* A buffer of int64_t, in equal pieces that each take their own form. */
static void numbers(rh_i_wire *wire, rh_i_buffer *buffer, size_t pieces)
{
    size_t count = number(wire, buffer->size / sizeof(int64_t) / pieces);
    if (!resize(wire, buffer, count, pieces * sizeof(int64_t)))
        return;
    for (size_t piece = 0; count > 0 && piece < pieces; piece++) {
        int64_t *values = rh_i_int64s(buffer) + piece * count;
        if (wire->out)
            write_numbers(wire, values, count);
        else
            read_numbers(wire, values, count);
    }
}

static void bytes(rh_i_wire *wire, rh_i_buffer *buffer)
{
    size_t size = number(wire, buffer->size);
    if (resize(wire, buffer, size, 1))
        rh_i_wire_value(wire, buffer->data, size);
}

/* A pointer that is NULL, or leads into a buffer that has already travelled. */
static void pointer(rh_i_wire *wire, void *field, rh_i_buffer *buffer)
{
    const char *target = pointer_at(wire, field);
    uint64_t place = number(wire, target ? (uint64_t)(target - buffer->data) + 1 : 0);
    if (place > buffer->size + 1)
        refuse(wire, "an array past the end of its batch");
    if (place > 0 && !buffer->data && !rh_i_buffer_reset(buffer, 0, 1))
        wire->status = RH_ERR_NOMEM;
    set_pointer(wire, field, place > 0 && wire->status == RH_OK ? buffer->data + place - 1 : NULL);
}

static void nodes(rh_i_wire *wire, rh_i_batch_type *type)
{
    numbers(wire, &type->trees, 1);
    if (!wire->out)
        type->nodes = (rh_batch_nodes){.count = (int64_t)rh_i_batch_count(type),
                                       .num_sampled = type->num_sampled};
    pointer(wire, (void *)&type->nodes.n_id, &type->ids);
    pointer(wire, (void *)&type->nodes.batch, &type->trees);
    RH_I_WIRE(wire, type->nodes.ppr_count);
    pointer(wire, (void *)&type->nodes.ppr_index, &type->pairs);
    pointer(wire, (void *)&type->nodes.ppr_score, &type->scores);
}

static void edges(rh_i_wire *wire, rh_i_batch_type *type)
{
    numbers(wire, &type->ends, 2);
    numbers(wire, &type->row_ptr, 1);
    numbers(wire, &type->addresses, 1);
    numbers(wire, &type->mirrored, 1);
    bool by_hop = number(wire, type->edges.num_sampled != NULL);
    if (!wire->out)
        type->edges = (rh_batch_edges){.count = (int64_t)rh_i_batch_count(type),
                                       .num_sampled = by_hop ? type->num_sampled : NULL};
    pointer(wire, (void *)&type->edges.edge_index, &type->ends);
    pointer(wire, (void *)&type->edges.e_id, &type->ids);
    RH_I_WIRE(wire, type->edges.label_count);
    pointer(wire, (void *)&type->edges.edge_label_index, &type->pairs);
    pointer(wire, (void *)&type->edges.label_id, &type->pairs);
}

static void links(rh_i_wire *wire, rh_batch *batch)
{
    rh_batch_links *own = &batch->links;
    batch->info.links = own;
    numbers(wire, &batch->link_ends, 1);
    numbers(wire, &batch->relations, 1);
    bytes(wire, &batch->labels);
    RH_I_WIRE(wire, own->count);
    RH_I_WIRE(wire, own->label_dtype);
    RH_I_WIRE(wire, own->label_width);
    RH_I_WIRE(wire, own->negatives_per_seed);
    pointer(wire, (void *)&own->edge_label, &batch->labels);
    pointer(wire, (void *)&own->edge_label_type, &batch->relations);
    pointer(wire, (void *)&own->edge_label_index, &batch->link_ends);
    pointer(wire, (void *)&own->src_index, &batch->link_ends);
    pointer(wire, (void *)&own->dst_pos_index, &batch->link_ends);
    pointer(wire, (void *)&own->dst_neg_index, &batch->link_ends);
}

void rh_i_wire_batch(rh_i_wire *wire, rh_batch *batch)
{
    const rh_i_batch_layout *layout = batch->layout;
    rh_batch_info *info = &batch->info;
    RH_I_WIRE(wire, info->key);
    RH_I_WIRE(wire, info->seed_count);
    RH_I_WIRE(wire, info->step_seed_count);
    RH_I_WIRE(wire, info->time_dtype);
    RH_I_WIRE(wire, info->time_unit);
    numbers(wire, &batch->input_id, 1);
    bytes(wire, &batch->seed_times);
    pointer(wire, (void *)&info->input_id, &batch->input_id);
    pointer(wire, (void *)&info->seed_time, &batch->seed_times);
    if (number(wire, info->links != NULL))
        links(wire, batch);
    for (int i = 0; i < layout->schema->type_count; i++) {
        rh_i_batch_type *type = &batch->types[i];
        rh_i_wire_value(wire, type->num_sampled, ((size_t)layout->hops + 1) * sizeof(int64_t));
        numbers(wire, &type->ids, 1);
        numbers(wire, &type->pairs, 1);
        bytes(wire, &type->scores);
        (i < layout->schema->node_type_count ? nodes : edges)(wire, type);
    }
}
