#include "loader/cache_fill.h"

#include <stdlib.h>
#include <string.h>

#include "loader/agree.h"
#include "loader/inclusion.h"

/* Chances are graded by the leading bits of their floats, which tells apart those that differ by
 * a part in 500, with no sorting. Grade 0 is never worth keeping. */
enum { GRADE_SHIFT = 14, GRADES = 1 << 16 };

typedef struct choice {
    const rh_i_plan *plan;
    rh_i_inclusion inclusion;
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
static size_t node_bytes(const rh_i_plan *plan, int type)
{
    size_t bytes = 0;
    for (size_t index = 0; index < plan->attr_count; index++)
        if (is_cacheable(plan->attrs[index]) && plan->attrs[index]->info.type->index == type)
            bytes += plan->attrs[index]->stored->row_bytes;
    return bytes;
}

static size_t grade_of(const choice *self, int type, rh_id node)
{
    const rh_graph *graph = self->plan->graph;
    if (graph->holds[rh_i_book_find(&graph->books[type], node).part])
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
        size_t bytes = node_bytes(self->plan, type);
        for (rh_id node = 0; bytes > 0 && node < self->plan->types[type].info->count; node++)
            bytes_by_grade[grade_of(self, type, node)] += bytes;
    }
    for (self->cutoff = GRADES - 1; self->cutoff > 0 && bytes_by_grade[self->cutoff] <= room;)
        room -= bytes_by_grade[self->cutoff--];
    self->spare = self->cutoff > 0 ? room : 0;
    free(bytes_by_grade);
    return RH_OK;
}

static rh_status choose_nodes(choice *self, int type)
{
    size_t bytes = node_bytes(self->plan, type);
    rh_status status = RH_OK;
    for (rh_id node = 0; bytes > 0 && node < self->plan->types[type].info->count; node++) {
        size_t grade = grade_of(self, type, node);
        if (grade < self->cutoff || (grade == self->cutoff && self->spare < bytes))
            continue;
        self->spare -= grade == self->cutoff ? bytes : 0;
        status = rh_i_buffer_append(&self->ids[type], &node, sizeof node);
        if (status != RH_OK)
            break;
    }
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
        status = choose_nodes(self, type);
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
    return rh_i_agree_after_ask(channel, RH_I_CREATING, status);
}

rh_status rh_i_fill_cache(const rh_i_plan *plan, const rh_i_seed_list *list, size_t batch_size,
                          size_t bytes, rh_i_channel *channel, rh_i_cache **out)
{
    bool useful = false;
    for (size_t index = 0; index < plan->attr_count; index++)
        useful |= is_cacheable(plan->attrs[index]);
    if (!useful)
        return RH_OK;

    choice self = {.plan = plan};
    rh_status status = rh_i_inclusion_estimate(plan, list, batch_size, channel, &self.inclusion);
    if (status == RH_OK)
        status = fetch_choice(&self, bytes, channel, out);
    rh_i_inclusion_free(&self.inclusion);
    return status;
}
