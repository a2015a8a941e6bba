#include "loader/stored_links.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "sample/plan_links.h"

static const rh_attr *stored_attr(const rh_i_seed_spec *spec, const char *name)
{
    for (int i = 0; i < spec->type->attr_count; i++) {
        const rh_attr *attr = rh_i_graph_attr(spec->graph, spec->type->index, i);
        if (strcmp(attr->info.name, name) == 0)
            return attr;
    }
    return NULL;
}

/* Whether a name is that of an attribute which blank links lack. */
static bool is_users(const char *name)
{
    return name && strncmp(name, RH_I_SPLIT_PREFIX, strlen(RH_I_SPLIT_PREFIX)) != 0;
}

rh_status rh_i_stored_links_name(const rh_i_plan *plan, rh_loader_options *options,
                                 rh_i_seed_spec *spec)
{
    if (options->seeds || !rh_i_type_is_split(spec->graph, spec->type))
        return RH_OK;
    if (!options->seed_set && !plan->split_links)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "the edges of %s belong to splits, so they cannot all be seeds; name a "
                         "split that has links of that type, or give seeds",
                         spec->type->name);
    if (!options->seed_set) {
        options->seed_set = plan->split_links->info.name;
        if (!options->seed_time_attr && plan->timed && stored_attr(spec, RH_I_SPLIT_TIME))
            options->seed_time_attr = RH_I_SPLIT_TIME;
        if (!options->seed_label_attr && stored_attr(spec, RH_I_SPLIT_LABEL)) {
            options->seed_label_attr = RH_I_SPLIT_LABEL;
            spec->refuses_label_0 = plan->options.negatives != RH_NEGATIVES_NONE;
        }
    }
    if (spec->relations || is_users(options->seed_time_attr) || is_users(options->seed_label_attr))
        spec->blank = stored_attr(spec, RH_I_SPLIT_BLANK);
    return RH_OK;
}

static bool is_zero(const char *bytes, size_t count)
{
    while (count > 0 && bytes[count - 1] == 0)
        count--;
    return count == 0;
}

static rh_status check_labels(const rh_i_seed_list *list, const rh_id *ids)
{
    for (size_t i = 0; i < list->count; i++)
        if (is_zero(list->labels.values + i * list->labels.bytes, list->labels.bytes))
            return rh_i_fail(RH_ERR_ARGUMENT,
                             "negatives cannot be drawn for a split that stores some: its link "
                             "%" PRId64 " of %s is labelled 0. Draw none, or split with "
                             "add_negative_train_samples=False and classes that start at 1",
                             ids[i], list->type->name);
    return RH_OK;
}

static rh_status check_blanks(const rh_i_seed_list *list, const rh_i_seed_spec *spec,
                              const rh_id *ids, const char *blanks)
{
    size_t bytes = spec->blank->info.row_bytes;
    const rh_attr *wanted = spec->relations                                   ? spec->relations
                            : spec->times && is_users(spec->times->info.name) ? spec->times
                                                                              : spec->labels;
    for (size_t i = 0; i < list->count; i++)
        if (!is_zero(blanks + i * bytes, bytes))
            return rh_i_fail(RH_ERR_ARGUMENT,
                             "link %" PRId64 " of %s has no %s: it is a stored negative, or was "
                             "held out of a graph that partition was not given as unsplit",
                             ids[i], list->type->name, wanted->info.name);
    return RH_OK;
}

/* Add a fetch of an attribute, if it is not NULL, and return the room for its rows. */
static void *add_fetch(rh_i_lookup *lookup, rh_fetch *fetches, rh_fetch fetch, rh_status *status)
{
    if (!fetch.attr || *status != RH_OK)
        return NULL;
    fetch.rows = rh_i_alloc_aligned(fetch.count, fetch.attr->info.row_bytes);
    if (fetch.rows)
        fetches[lookup->count++] = fetch;
    else
        *status = RH_ERR_NOMEM;
    return fetch.rows;
}

rh_status rh_i_stored_links_finish(rh_i_seed_list *list, const rh_i_seed_spec *spec,
                                   rh_i_channel *channel)
{
    if (spec->given || !(spec->relations || spec->blank || spec->refuses_label_0))
        return RH_OK;
    size_t count = list->count;
    rh_id *ids = rh_i_alloc_aligned(count, sizeof *ids);
    rh_status status = ids ? RH_OK : RH_ERR_NOMEM;
    for (size_t row = 0; ids && row < count; row++)
        ids[row] = list->seeds[row * list->width + RH_I_SEED_POSITION];

    rh_fetch fetches[2];
    rh_i_lookup lookup = {spec->graph, RH_I_CREATING.call, fetches, .distinct = true};
    void *relations =
        add_fetch(&lookup, fetches, (rh_fetch){spec->relations, ids, count, NULL}, &status);
    char *blanks = add_fetch(&lookup, fetches, (rh_fetch){spec->blank, ids, count, NULL}, &status);
    status = rh_i_lookup_run(channel, &lookup, status);
    if (status == RH_OK && blanks)
        status = check_blanks(list, spec, ids, blanks);
    if (status == RH_OK && ids && spec->refuses_label_0)
        status = check_labels(list, ids);
    if (status == RH_OK && relations)
        status = rh_dtype_convert(spec->relations->info.dtype, relations, count, RH_INT64,
                                  list->relations.values);
    free(ids);
    free(relations);
    free(blanks);
    return rh_i_agree(channel, RH_I_CREATING, status);
}
