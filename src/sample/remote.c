/* A request carries the options, the seeds and the key, so a server owes a client nothing between
 * requests. It samples as a client would, by asking the other servers. That makes the request a
 * nested one: while the server waits, it answers the plain requests that they are waiting for. */
#include "sample/remote.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/options.h"
#include "sample/wire.h"

/* Of the settings that a structure depends on. A server has no handles for created attributes, so
 * it is told only which types have any attribute fetched. */
static uint64_t structure_digest(const rh_i_plan *plan)
{
    static const char skipped[] = "attr";
    uint64_t digest = 0;
    for (const char *line = plan->settings.data, *end; (end = strchr(line, '\n')); line = end + 1)
        if (strncmp(line, skipped, strlen(skipped)) != 0)
            digest = rh_i_hash(digest, line, (size_t)(end - line));
    return digest;
}

/* What a server keeps between requests that have the same options, to save setting it up. */
typedef struct server_sampler {
    struct server_sampler *next;
    rh_i_buffer packed; /* The plan, as it came. */
    rh_i_plan plan;
    rh_i_structure structure;
} server_sampler;

enum { MAX_IDLE_SAMPLERS = 16 };

static void free_samplers(void *first)
{
    for (server_sampler *each = first, *next; each; each = next) {
        next = each->next;
        rh_i_structure_free(&each->structure);
        rh_i_plan_free(&each->plan);
        rh_i_buffer_free(&each->packed);
        free(each);
    }
}

static server_sampler *take_idle(rh_graph *graph, rh_i_bytes packed)
{
    pthread_mutex_lock(&graph->samplers.mutex);
    server_sampler *first = graph->samplers.state, **link = &first;
    while (*link && ((*link)->packed.size != packed.size ||
                     memcmp((*link)->packed.data, packed.data, packed.size) != 0))
        link = &(*link)->next;
    server_sampler *found = *link;
    if (found)
        *link = found->next;
    graph->samplers.state = first;
    pthread_mutex_unlock(&graph->samplers.mutex);
    return found;
}

/* Those that have been idle longest make room. */
static void give_back(rh_graph *graph, server_sampler *sampler)
{
    pthread_mutex_lock(&graph->samplers.mutex);
    sampler->next = graph->samplers.state;
    graph->samplers.state = sampler;
    graph->samplers.destroy = free_samplers;
    for (int kept = 1; kept < MAX_IDLE_SAMPLERS && sampler->next; kept++)
        sampler = sampler->next;
    server_sampler *dropped = sampler->next;
    sampler->next = NULL;
    pthread_mutex_unlock(&graph->samplers.mutex);
    free_samplers(dropped);
}

static rh_status write_plan(const rh_i_plan *plan, rh_sampler_options *options, rh_i_buffer *out)
{
    rh_i_wire wire = {.out = out};
    uint64_t digest = structure_digest(plan);
    RH_I_WIRE(&wire, digest);
    rh_i_wire_options(&wire, options, plan, NULL);
    for (int i = 0; i < plan->type_count; i++)
        rh_i_wire_value(&wire, &(uint8_t){plan->types[i].fetches}, 1);
    return wire.status;
}

static rh_status read_plan(rh_graph *graph, rh_i_bytes packed, rh_i_plan *plan)
{
    rh_i_wire wire = {.in = packed};
    rh_sampler_options options = {0};
    rh_i_buffer type_fanouts = {0};
    uint64_t digest = 0;
    RH_I_WIRE(&wire, digest);
    rh_i_wire_options(&wire, &options, NULL, &type_fanouts);
    if (wire.status == RH_OK)
        wire.status = rh_i_plan_make(graph, &options, plan);
    rh_i_buffer_free(&type_fanouts);
    for (int i = 0; i < plan->type_count; i++) {
        uint8_t fetches = 0;
        RH_I_WIRE(&wire, fetches);
        plan->types[i].fetches = fetches != 0;
    }
    if (wire.status == RH_OK && digest != structure_digest(plan))
        return rh_i_fail(RH_ERR_UNSUPPORTED, "sample_on storage: a storage rank reads the options "
                                             "otherwise; all ranks need the same release");
    return wire.status;
}

/* Serving threads are a server's parallelism, so a sampler has none of its own. */
static rh_status create_sampler(rh_graph *graph, rh_i_channel *channel, rh_i_bytes packed,
                                server_sampler **out)
{
    server_sampler *sampler = rh_i_alloc(1, sizeof *sampler);
    rh_status status = sampler ? read_plan(graph, packed, &sampler->plan) : RH_ERR_NOMEM;
    if (status == RH_OK)
        status = rh_i_buffer_append(&sampler->packed, packed.data, packed.size);
    if (status == RH_OK)
        status = rh_i_structure_init(&sampler->structure, &sampler->plan, NULL, 1);
    if (status == RH_OK)
        status = rh_i_structure_prepare(&sampler->structure, channel);
    if (status == RH_OK)
        *out = sampler;
    else
        free_samplers(sampler);
    return status;
}

static rh_status sample_for_client(server_sampler *sampler, rh_i_channel *channel, rh_i_wire *wire,
                                   rh_i_buffer *reply)
{
    uint64_t key = 0;
    rh_seeds given, seeds;
    rh_seeds_init(&given, sizeof given);
    RH_I_WIRE(wire, key);
    rh_i_wire_seeds(wire, &given);
    rh_status status = wire->status;
    if (status == RH_OK)
        status = rh_i_seeds_read(&sampler->plan, &given, &seeds);
    rh_batch *batch = NULL;
    status = rh_i_structure_sample(&sampler->structure, channel, &seeds, key, status, &batch);
    if (status == RH_OK) {
        rh_i_wire out = {.out = reply, .status = rh_i_failure_raise(&batch->failure)};
        if (out.status == RH_OK)
            rh_i_wire_batch(&out, batch);
        status = out.status;
    }
    rh_batch_release(&batch);
    return status;
}

static rh_status serve_structure(rh_graph *graph, const rh_i_op_request *request,
                                 rh_i_buffer *reply)
{
    rh_i_wire wire = {.in = request->extra};
    rh_i_bytes packed = {0};
    RH_I_WIRE(&wire, packed.size);
    rh_i_wire_view(&wire, (void *)&packed.data, packed.size, 1);
    if (!packed.data || packed.size == 0 || !request->channel)
        return rh_i_malformed("no such sampler");
    server_sampler *sampler = take_idle(graph, packed);
    rh_status status = sampler ? RH_OK : create_sampler(graph, request->channel, packed, &sampler);
    if (status != RH_OK)
        return status;
    status = sample_for_client(sampler, request->channel, &wire, reply);
    give_back(graph, sampler);
    return status;
}

const rh_i_op rh_i_op_structure = {serve_structure, RH_I_REACH_SERVER};

rh_status rh_i_remote_init(rh_i_remote *self, const rh_i_structure *structure,
                           const rh_sampler_options *options)
{
    const rh_i_plan *plan = structure->state.plan;
    if (rh_world_describe(plan->graph->world)->role == RH_ROLE_BOTH)
        return rh_i_fail(RH_ERR_ARGUMENT, "sample_on storage needs a world with storage ranks");
    *self = (rh_i_remote){.plan = plan, .pool = structure->pool};

    rh_sampler_options whole;
    rh_sampler_options_init(&whole, sizeof whole);
    rh_i_buffer packed = {0};
    rh_i_wire wire = {.out = &self->request};
    wire.status = rh_i_options_read(options, "rh_sampler_options", &whole,
                                    offsetof(rh_sampler_options, reserved));
    if (wire.status == RH_OK)
        wire.status = write_plan(plan, &whole, &packed);
    RH_I_WIRE(&wire, packed.size);
    rh_i_wire_view(&wire, (void *)&packed.data, packed.size, 1);
    rh_i_buffer_free(&packed);
    self->plan_bytes = self->request.size;
    return wire.status;
}

void rh_i_remote_free(rh_i_remote *self)
{
    rh_i_buffer_free(&self->request);
}

enum { SEEDS_PROBED = 64 };

/* A holder of the seeds, if most are in one place, since a good partitioning then keeps the hops
 * there too. Otherwise the servers take turns. */
static int choose_server(rh_i_remote *self, const rh_seeds *seeds)
{
    const rh_graph *graph = self->plan->graph;
    const rh_type_info *seed_type = self->plan->seed_type;
    int type = seed_type->kind == RH_EDGE ? seed_type->target : seed_type->index;
    const rh_id *ids = seed_type->kind == RH_EDGE ? seeds->targets : seeds->ids;
    size_t probed = rh_i_min(seeds->count, SEEDS_PROBED), alike = 0;
    int first = -1;
    for (size_t i = 0; i < probed; i++) {
        rh_id id = ids[i * (seeds->count / probed)];
        if (id < 0 || id >= rh_i_graph_type(graph, type)->count)
            continue; /* The server refuses it. */
        int part = rh_i_book_find(&graph->books[type], id).part;
        first = first < 0 ? part : first;
        alike += part % graph->group_count == first % graph->group_count;
    }
    unsigned turn = self->turn++;
    if (first >= 0 && 4 * alike >= 3 * probed)
        return rh_i_graph_holder(graph, first, turn);
    turn += (unsigned)rh_world_describe(graph->world)->rank;
    return (int)(turn % (unsigned)graph->server_count);
}

static rh_status plan_request(void *user, rh_i_router *router)
{
    const rh_i_remote *self = user;
    rh_i_item_list list = {&rh_i_op_structure, RH_I_NO_TYPE, .count = 1,
                           .args = {self->request.data, self->request.size}};
    return rh_i_route_range(router, &list, self->server);
}

static rh_status unpack_batch(void *user, const rh_i_slice *slice, rh_i_bytes reply)
{
    (void)slice;
    rh_i_wire wire = {.in = reply};
    rh_i_wire_batch(&wire, ((rh_i_remote *)user)->batch);
    return wire.status;
}

rh_status rh_i_remote_sample(rh_i_remote *self, rh_i_channel *channel, const rh_seeds *seeds,
                             uint64_t key, rh_status status, rh_batch **out)
{
    static const rh_i_phase phase = {plan_request, .unpack = unpack_batch};
    *out = self->batch = NULL;
    if (status != RH_OK)
        return status;
    rh_seeds sent = *seeds;
    rh_i_wire wire = {.out = &self->request};
    self->request.size = self->plan_bytes;
    RH_I_WIRE(&wire, key);
    rh_i_wire_seeds(&wire, &sent);
    status = wire.status == RH_OK ? rh_i_batch_pool_take(self->pool, &self->batch) : wire.status;

    self->server = choose_server(self, seeds);
    rh_i_signature signature = {"rh_sample", NULL, self->plan->digest};
    rh_i_exchange exchange = rh_i_graph_exchange(self->plan->graph, signature, &phase, 1, self);
    exchange.nested = true;
    status = rh_i_exchange_run(channel, &exchange, status);
    if (status != RH_OK)
        rh_batch_release(&self->batch);
    *out = self->batch;
    return status;
}

rh_status rh_i_remote_prepare(rh_i_remote *self, rh_i_channel *channel)
{
    rh_seeds none;
    rh_seeds_init(&none, sizeof none);
    rh_batch *batch = NULL;
    rh_status status = rh_i_remote_sample(self, channel, &none, 0, RH_OK, &batch);
    rh_batch_release(&batch);
    return status;
}
