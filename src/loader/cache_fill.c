#include "loader/cache_fill.h"

#include <stdlib.h>
#include <string.h>

#include "loader/agree.h"
#include "loader/inclusion.h"
#include "sample/sampler.h"

/* Chances are graded by the leading bits of their floats, which tells apart those that differ by
 * a part in 500, with no sorting. Grade 0 is never worth keeping. */
enum { GRADE_SHIFT = 14, GRADES = 1 << 16 };

typedef struct choice {
    const rh_i_plan *plan;
    rh_i_inclusion inclusion;
    bool for_caller;  /* Who keeps rows as they are delivered, and gains from local ones too. */
    size_t cutoff;    /* Every node above this grade is kept. */
    size_t spare;     /* The bytes left for nodes of that grade. */
    rh_i_buffer *ids; /* By node type. */
} choice;

static bool is_cacheable(const rh_attr *attr)
{
    return attr->info.type->kind == RH_NODE && attr->index >= 0 && attr->stored->row_bytes > 0;
}

/* What keeping one node of a type takes. It saves as much each time the node is sampled, so the
 * best nodes are the likeliest, whatever their types. */
static size_t node_bytes(const choice *self, int type)
{
    size_t bytes = 0;
    for (size_t index = 0; index < self->plan->attr_count; index++) {
        const rh_attr *attr = self->plan->attrs[index];
        if (is_cacheable(attr) && attr->info.type->index == type)
            bytes += self->for_caller ? attr->info.row_bytes : attr->stored->row_bytes;
    }
    return bytes;
}

static size_t grade_of(const choice *self, int type, rh_id node)
{
    const rh_graph *graph = self->plan->graph;
    if (!self->for_caller && graph->holds[rh_i_book_find(&graph->books[type], node).part])
        return 0;
    uint32_t bits = 0;
    memcpy(&bits, &self->inclusion.chances[self->inclusion.first[type] + (size_t)node],
           sizeof bits);
    return rh_i_min(bits >> GRADE_SHIFT, GRADES - 1);
}

static rh_status find_cutoff(choice *self, size_t room)
{
    size_t *bytes_by_grade = rh_i_alloc(GRADES, sizeof *bytes_by_grade);
    if (!bytes_by_grade)
        return RH_ERR_NOMEM;
    for (int type = 0; type < self->plan->graph->schema->node_type_count; type++) {
        size_t bytes = node_bytes(self, type);
        for (rh_id node = 0; bytes > 0 && node < self->plan->types[type].info->count; node++)
            bytes_by_grade[grade_of(self, type, node)] += bytes;
    }
    for (self->cutoff = GRADES - 1; self->cutoff > 0 && bytes_by_grade[self->cutoff] <= room;)
        room -= bytes_by_grade[self->cutoff--];
    self->spare = self->cutoff > 0 ? room : 0;
    free(bytes_by_grade);
    return RH_OK;
}

static rh_status choose_nodes(choice *self, int type, rh_i_buffer *ids)
{
    size_t bytes = node_bytes(self, type);
    rh_status status = RH_OK;
    for (rh_id node = 0; bytes > 0 && node < self->plan->types[type].info->count; node++) {
        size_t grade = grade_of(self, type, node);
        if (grade < self->cutoff || (grade == self->cutoff && self->spare < bytes))
            continue;
        self->spare -= grade == self->cutoff ? bytes : 0;
        status = rh_i_buffer_append(ids, &node, sizeof node);
        if (status != RH_OK)
            break;
    }
    return status;
}

static rh_status choose_for_caller(choice *self, size_t room, rh_i_omitted *omitted)
{
    self->for_caller = true;
    rh_status status = find_cutoff(self, room);
    for (int type = 0; type < self->plan->graph->schema->node_type_count; type++) {
        rh_i_buffer *ids = &omitted[type].ids;
        if (status == RH_OK)
            status = choose_nodes(self, type, ids);
        if (status == RH_OK)
            status = rh_i_omitted_index(&omitted[type], self->plan->types[type].info->count);
        for (size_t i = 0; i < ids->size / sizeof(rh_id); i++)
            self->inclusion.chances[self->inclusion.first[type] + (size_t)rh_i_int64s(ids)[i]] = 0;
    }
    self->for_caller = false;
    return status;
}

static rh_status fetch_choice(choice *self, size_t room, rh_i_channel *channel, rh_i_cache **out)
{
    const rh_i_plan *plan = self->plan;
    int types = plan->graph->schema->node_type_count;
    rh_fetch *wanted = rh_i_alloc(plan->attr_count, sizeof *wanted);
    self->ids = rh_i_alloc((size_t)types, sizeof *self->ids);
    rh_status status = wanted && self->ids ? find_cutoff(self, room) : RH_ERR_NOMEM;
    for (int type = 0; type < types && status == RH_OK; type++)
        status = choose_nodes(self, type, &self->ids[type]);
    rh_i_inclusion_free(&self->inclusion);

    size_t count = 0;
    for (size_t index = 0; index < plan->attr_count && status == RH_OK; index++) {
        const rh_attr *attr = plan->attrs[index];
        if (!is_cacheable(attr))
            continue;
        const rh_i_buffer *ids = &self->ids[attr->info.type->index];
        wanted[count++] = (rh_fetch){attr, (void *)ids->data, ids->size / sizeof(rh_id), NULL};
    }
    status = rh_i_cache_create(plan->graph, channel, wanted, count, status, out);

    for (int type = 0; self->ids && type < types; type++)
        rh_i_buffer_free(&self->ids[type]);
    free(self->ids);
    free(wanted);
    return rh_i_agree_after_exchange(channel, RH_I_CREATING, status);
}

rh_status rh_i_fill_cache(rh_sampler *sampler, const rh_i_seed_list *list,
                          const rh_loader_options *options, rh_i_channel *channel, rh_i_cache **out)
{
    const rh_i_plan *plan = rh_i_sampler_plan(sampler);
    bool useful = false;
    for (size_t index = 0; index < plan->attr_count; index++)
        useful |= is_cacheable(plan->attrs[index]);
    if (!useful)
        return RH_OK;

    choice self = {.plan = plan};
    rh_status status =
        rh_i_inclusion_estimate(plan, list, options->batch_size, channel, &self.inclusion);
    if (status == RH_OK && options->caller_cache_bytes > 0) {
        status =
            choose_for_caller(&self, options->caller_cache_bytes, rh_i_sampler_omitted(sampler));
        status = rh_i_agree(channel, RH_I_CREATING, status);
    }
    if (status == RH_OK && options->cache_bytes > 0)
        status = fetch_choice(&self, options->cache_bytes, channel, out);
    rh_i_inclusion_free(&self.inclusion);
    return status;
}
