/* Writing the files: the order of the work, and the buffers that all of it goes through. */
#include "partition/deal.h"

#include <stdlib.h>

enum { MOST_BUFFER_BYTES = 64 << 20 };

static rh_status drain(void *user, size_t lane, const void *data, size_t bytes)
{
    rh_i_deal *deal = user;
    int part = deal->slot.content == RH_I_BOOK ? RH_I_META : (int)lane;
    rh_status status = rh_i_writer_append(deal->cut->writer, part, deal->slot, data, bytes);
    return status == RH_OK ? rh_i_gauge_add(&deal->cut->gauge, (int64_t)bytes) : status;
}

rh_status rh_i_deal_begin(rh_i_cut *cut, rh_i_slot slot, rh_i_deal *out)
{
    size_t parts = (size_t)cut->part_count;
    *out = (rh_i_deal){cut, slot, .sums = rh_i_alloc(parts, sizeof *out->sums)};
    if (!out->sums)
        return RH_ERR_NOMEM;
    return rh_i_lanes_begin(slot.content == RH_I_BOOK ? 1 : parts,
                            rh_i_min(cut->spare_to_write, MOST_BUFFER_BYTES), drain, out,
                            &out->lanes);
}

rh_status rh_i_deal_begin_offsets(rh_i_cut *cut, rh_i_slot slot, rh_i_deal *out)
{
    rh_status status = rh_i_deal_begin(cut, slot, out);
    for (size_t part = 0; status == RH_OK && part < (size_t)cut->part_count; part++)
        status = rh_i_deal_length(out, part, 0);
    return status;
}

rh_status rh_i_deal_end(rh_i_deal *deal, rh_status status)
{
    free(deal->sums);
    return rh_i_lanes_end(&deal->lanes, status);
}

static rh_status for_each_file(rh_i_cut *cut, const char *stage,
                               rh_status (*step)(rh_i_writer *writer, int part))
{
    rh_status status = rh_i_gauge_start(&cut->gauge, stage, cut->part_count + 1);
    for (int part = cut->part_count - 1; status == RH_OK && part >= RH_I_META; part--) {
        status = step(cut->writer, part);
        if (status == RH_OK)
            status = rh_i_gauge_add(&cut->gauge, 1);
    }
    return status;
}

/* In bytes. Those that are sorted count when they are read and again when they are written. */
static int64_t work_of(const rh_i_cut *cut)
{
    size_t bytes = rh_i_writer_bytes(cut->writer);
    for (int index = cut->schema->node_type_count; index < cut->schema->type_count; index++) {
        const rh_i_type *type = &cut->schema->types[index];
        size_t row_bytes = rh_i_id_size(rh_i_is_wide(type->info.count)) +
                           rh_i_id_size(rh_i_is_wide(rh_i_cut_type(cut, type->info.source)->count));
        for (int i = 0; i < type->info.attr_count; i++)
            row_bytes += type->attrs[i].row_bytes;
        bytes += (size_t)type->info.count * row_bytes;
    }
    return (int64_t)bytes;
}

rh_status rh_i_cut_write(rh_i_cut *cut, const char *folder)
{
    const rh_i_origin origin = {rh_i_method_name(cut->method), cut->cut_edges};
    rh_status status = rh_i_writer_create(folder, cut->schema, origin, &cut->writer);
    if (status == RH_OK)
        status = for_each_file(cut, "creating files", rh_i_writer_start);
    if (status == RH_OK)
        status = rh_i_gauge_start(&cut->gauge, "writing parts", work_of(cut));
    for (int type = 0; status == RH_OK && type < cut->schema->type_count; type++)
        status = type < cut->schema->node_type_count ? rh_i_deal_nodes(cut, type)
                                                     : rh_i_deal_edges(cut, type);
    if (status == RH_OK)
        status = rh_i_gauge_finish(&cut->gauge);
    return status == RH_OK ? for_each_file(cut, "syncing files", rh_i_writer_finish) : status;
}
