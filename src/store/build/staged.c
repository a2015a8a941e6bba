/* Lists of arrays, in the order first put and indexed by label. */
#include "store/build/staged.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

rh_status rh_i_put_create(rh_i_put_label label, const rh_attr_info *form, rh_i_put **out)
{
    rh_i_put *put = rh_i_alloc(1, sizeof *put);
    if (!put)
        return RH_ERR_NOMEM;
    put->what = label.what;
    put->type = (rh_type_info){rh_i_copy_text(label.type), label.kind, -1, 0, -1, -1, 0, 0, false};
    put->info = form ? *form : (rh_attr_info){.dtype = RH_INT64, .row_bytes = sizeof(rh_id)};
    put->info.name = rh_i_copy_text(label.name);
    put->info.type = &put->type;
    rh_status status = put->type.name && put->info.name ? RH_OK : RH_ERR_NOMEM;
    if (status == RH_OK && form)
        status = rh_i_attr_check(&put->info, &put->info.row_bytes);
    if (status != RH_OK) {
        rh_i_put_free(put);
        return status;
    }
    for (int axis = 0; axis < put->info.ndim; axis++)
        put->shape[axis] = put->info.shape[axis];
    put->info.shape = put->shape;
    *out = put;
    return RH_OK;
}

void rh_i_put_free(rh_i_put *put)
{
    if (!put)
        return;
    free((void *)put->type.name);
    free((void *)put->info.name);
    free(put->data);
    free(put->counts);
    free(put);
}

static int compare_labels(const void *a, const void *b)
{
    const rh_i_put *left = a, *right = b;
    if (left->what != right->what)
        return (int)left->what - (int)right->what;
    if (left->type.kind != right->type.kind)
        return (int)left->type.kind - (int)right->type.kind;
    int order = strcmp(left->type.name, right->type.name);
    return order != 0 ? order : strcmp(left->info.name, right->info.name);
}

rh_i_put *rh_i_puts_get(const rh_i_puts *puts, rh_i_put_label label)
{
    const rh_i_put wanted = {
        .what = label.what, .type = {label.type, .kind = label.kind}, .info.name = label.name};
    rh_i_put *const *node = tfind(&wanted, &puts->index, compare_labels);
    return node ? *node : NULL;
}

static rh_i_put **link_from_front(rh_i_puts *puts, const rh_i_put *put)
{
    return put->previous ? &put->previous->next : &puts->first;
}

static rh_i_put **link_from_back(rh_i_puts *puts, const rh_i_put *put)
{
    return put->next ? &put->next->previous : &puts->last;
}

rh_status rh_i_puts_add(rh_i_puts *puts, rh_i_put *put)
{
    rh_i_put **node = tsearch(put, &puts->index, compare_labels);
    if (!node) {
        rh_i_put_free(put);
        return rh_i_fail(RH_ERR_NOMEM, "out of memory: cannot list another array");
    }
    rh_i_put *old = *node == put ? NULL : *node;
    put->previous = old ? old->previous : puts->last;
    put->next = old ? old->next : NULL;
    *node = *link_from_front(puts, put) = *link_from_back(puts, put) = put;
    rh_i_put_free(old);
    return RH_OK;
}

void rh_i_puts_remove(rh_i_puts *puts, rh_i_put *put)
{
    tdelete(put, &puts->index, compare_labels);
    *link_from_front(puts, put) = put->next;
    *link_from_back(puts, put) = put->previous;
    rh_i_put_free(put);
}

static void free_put(void *put)
{
    rh_i_put_free(put);
}

void rh_i_puts_free(rh_i_puts *puts)
{
    tdestroy(puts->index, free_put);
    *puts = (rh_i_puts){0};
}
