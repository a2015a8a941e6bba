/* The ways to run a lookup: to its end, as a request, or on this rank alone. */
#include "store/lookup/lookup.h"

#include "store/graph/attrs.h"
#include "store/lookup/fetch.h"
#include "util/random.h"

static rh_status check_fetch(const rh_i_lookup *lookup, const rh_fetch *fetch)
{
    if (!fetch->attr)
        return rh_i_missing(lookup->call, "an attribute");
    if (fetch->attr->graph != lookup->graph)
        return rh_i_fail(RH_ERR_ARGUMENT, "%s takes attributes of one graph, and '%s' is another's",
                         lookup->call, fetch->attr->info.name);
    if (fetch->count > 0 && (!fetch->ids || (!fetch->rows && fetch->attr->info.row_bytes > 0)))
        return rh_i_missing(lookup->call, "ids and rows");
    rh_status status = rh_i_router_check_count(fetch->count);
    return status == RH_OK ? rh_i_attr_check_alive(fetch->attr) : status;
}

static rh_i_signature signature_of(const rh_i_lookup *lookup, rh_status status)
{
    rh_i_signature signature = {lookup->call, NULL, lookup->edges_by_address};
    for (size_t i = 0; status == RH_OK && i < lookup->count; i++)
        signature.digest = rh_i_subkey(signature.digest, lookup->fetches[i].attr->tag);
    if (status == RH_OK && lookup->count > 0)
        signature.subject = lookup->fetches->attr->info.name;
    return signature;
}

static void clear_fetching(void *fetching)
{
    rh_i_fetching_free(fetching);
}

/* *out stays NULL on failure. */
static rh_status start(const rh_i_lookup *lookup, bool held_only, rh_status status,
                       rh_i_fetching **out)
{
    for (size_t i = 0; status == RH_OK && i < lookup->count; i++)
        status = check_fetch(lookup, &lookup->fetches[i]);
    if (status != RH_OK)
        return status;
    rh_i_fetching *fetching = rh_i_pool_take(&lookup->graph->lookups, sizeof *fetching);
    if (!fetching)
        return RH_ERR_NOMEM;
    status = rh_i_fetching_start(fetching, lookup, held_only);
    if (status != RH_OK) {
        rh_i_pool_give(&lookup->graph->lookups, fetching, clear_fetching);
        return status;
    }
    rh_i_graph_retain(lookup->graph);
    *out = fetching;
    return RH_OK;
}

static void finish(void *router, rh_status outcome)
{
    (void)outcome;
    rh_i_fetching *fetching = ((rh_i_router *)router)->user;
    rh_graph *graph = fetching->lookup.graph;
    rh_i_pool_give(&graph->lookups, fetching, clear_fetching);
    rh_i_graph_release(graph);
}

rh_status rh_i_lookup_run(rh_i_channel *channel, const rh_i_lookup *lookup, rh_status status)
{
    rh_i_fetching *fetching = NULL;
    status = start(lookup, false, status, &fetching);
    rh_i_router *router = fetching ? &fetching->router : NULL;
    status = rh_i_router_run(router, channel, signature_of(lookup, status), status);
    if (router)
        finish(router, status);
    return status;
}

rh_status rh_i_lookup_begin(rh_i_channel *channel, const rh_i_lookup *lookup, rh_status status,
                            rh_request **out)
{
    rh_i_fetching *fetching = NULL;
    status = start(lookup, false, status, &fetching);
    rh_i_exchange ask = {.signature = signature_of(lookup, status)};
    if (fetching)
        ask = rh_i_router_ask(&fetching->router, ask.signature);
    return rh_i_exchange_begin(channel, &ask, status, fetching ? finish : NULL, out);
}

/* Any attribute names the graph. Without one there is no world to share a failure with. */
static rh_status describe(const rh_fetch *fetches, size_t count, rh_i_lookup *lookup)
{
    for (size_t i = 0; fetches && i < count; i++) {
        if (fetches[i].attr) {
            *lookup = (rh_i_lookup){fetches[i].attr->graph, "rh_lookup", fetches, .count = count};
            return RH_OK;
        }
    }
    return rh_i_fail(RH_ERR_ARGUMENT, "a lookup needs an attribute, even with no ids");
}

rh_status rh_lookup_many(const rh_fetch *fetches, size_t count)
{
    rh_i_lookup lookup;
    rh_status status = describe(fetches, count, &lookup);
    if (status != RH_OK)
        return status;
    return rh_i_lookup_run(rh_i_world_channel(lookup.graph->world), &lookup, RH_OK);
}

rh_status rh_lookup(const rh_attr *attr, const rh_id *ids, size_t count, void *rows)
{
    return rh_lookup_many(&(rh_fetch){attr, ids, count, rows}, 1);
}

rh_status rh_lookup_many_begin(const rh_fetch *fetches, size_t count, rh_request **request)
{
    if (request)
        *request = NULL;
    rh_i_lookup lookup;
    rh_status status = describe(fetches, count, &lookup);
    if (status != RH_OK)
        return status;
    rh_i_channel *channel = rh_i_world_channel(lookup.graph->world);
    if (!request)
        return rh_i_lookup_run(channel, &lookup, rh_i_missing("beginning a lookup", "a request"));
    return rh_i_lookup_begin(channel, &lookup, RH_OK, request);
}

rh_status rh_lookup_begin(const rh_attr *attr, const rh_id *ids, size_t count, void *rows,
                          rh_request **request)
{
    return rh_lookup_many_begin(&(rh_fetch){attr, ids, count, rows}, 1, request);
}

rh_status rh_lookup_local(const rh_attr *attr, const rh_id *ids, size_t count, void *rows)
{
    rh_fetch fetch = {attr, ids, count, rows};
    rh_i_lookup lookup;
    rh_i_fetching *fetching = NULL;
    rh_status status = describe(&fetch, 1, &lookup);
    if (status != RH_OK)
        return status;
    lookup.call = __func__;
    status = start(&lookup, true, RH_OK, &fetching);
    if (status != RH_OK)
        return status;
    status = rh_i_router_run_here(&fetching->router);
    finish(&fetching->router, status);
    return status;
}
