#include "world/echo.h"

#include "util/random.h"
#include "world/exchange/exchange.h"

enum { PHASES = 2, ECHO_PLAIN = 0, ECHO_STREAMED };

/* Some servers are asked nothing. */
static size_t item_count(const echo *state, int server)
{
    uint64_t times = (state->args.key + (uint64_t)(3 * state->phase + server)) % 4;
    return times * (1 + rh_i_subkey(state->args.key, (uint64_t)server) % state->most_words);
}

static uint64_t word_of(uint64_t key, int server, uint64_t row)
{
    return rh_i_subkey(rh_i_subkey(key, (uint64_t)server), row);
}

static rh_status outcome_of(uint64_t fails_in, echo_step step)
{
    return fails_in == step ? rh_i_fail(RH_ERR_RANGE, "step %d refuses", (int)step) : RH_OK;
}

static void check_phase(const echo *state)
{
    for (int server = 0; server < rh_world_describe(state->world)->storage_ranks; server++)
        if (state->unpacked[server] != item_count(state, server))
            ck_abort_msg("server %d answered %d items", server, (int)state->unpacked[server]);
}

static rh_status plan(void *user, rh_i_router *router)
{
    echo *state = user;
    state->phase = (int)(router->phase - router->exchange.phases);
    state->args = (echo_args){state->key, state->fails_in};
    memset(state->unpacked, 0, sizeof state->unpacked);
    rh_i_bytes args = {(const char *)&state->args, sizeof state->args};
    rh_status status = rh_i_router_add_range(router, RH_I_SELF, (rh_i_op_header){.count = 1}, args);
    int servers = rh_world_describe(state->world)->storage_ranks;
    for (int server = 0; status == RH_OK && server < servers; server++) {
        rh_i_op_header header = {(uint16_t)state->phase, .part = server,
                                 .count = (uint32_t)item_count(state, server),
                                 .item_bytes = sizeof(uint64_t)};
        status = rh_i_router_add_range(router, server, header, args);
    }
    return status;
}

static rh_status plan_streamed(void *user, rh_i_router *router)
{
    check_phase(user);
    return plan(user, router);
}

static rh_status pack(void *user, const rh_i_slice *slice, rh_i_buffer *request)
{
    const echo *state = user;
    uint64_t *words = rh_i_buffer_extend(request, slice->count, sizeof *words);
    for (size_t at = 0; at < slice->count; at++)
        words[at] = ~word_of(state->key, slice->part, slice->items[at]);
    return outcome_of(state->fails_in, ECHO_PACK);
}

static rh_status work(void *user, const rh_i_slice *slice)
{
    (void)slice;
    echo *state = user;
    state->works++;
    return outcome_of(state->fails_in, ECHO_WORK);
}

static rh_status unpack(void *user, const rh_i_slice *slice, rh_i_bytes reply)
{
    echo *state = user;
    int server = slice->part;
    const uint64_t *words = rh_i_bytes_take(&reply, slice->count, sizeof *words);
    bool right = words && slice->items[0] == state->unpacked[server];
    right &=
        state->phase == ECHO_STREAMED ? reply.size == 0 : reply.size == 1 && *reply.data == server;
    for (size_t at = 0; right && at < slice->count; at++)
        right = words[at] == word_of(state->key, server, slice->items[at]);
    /* A server that fails in mid-stream sends zeros, until the ranks next agree. */
    if (!right && !(state->phase == ECHO_STREAMED && words && words[0] == 0))
        ck_abort_msg("a wrong reply from server %d", server);
    state->unpacked[server] += slice->count;
    state->zeros += !right;
    return outcome_of(state->fails_in, ECHO_UNPACK);
}

/* A plain reply is the request's words inverted, and a byte that names the server. A streamed one
 * has the word of each row. */
static rh_status serve(void *context, const rh_i_op_request *request, rh_i_buffer *reply)
{
    echo_world *place = context;
    int server = rh_world_describe(place->world)->rank;
    const echo_args *args = (const echo_args *)request->extra.data;
    bool streamed = request->op == ECHO_STREAMED;
    bool late = streamed && rh_i_ids_at(request->rows, 0) > 0;
    rh_status status = outcome_of(args->fails_in, late ? ECHO_SERVE_LATE : ECHO_SERVE);
    if (status == RH_OK && request->channel) {
        echo inner = {place->world, &place->service, .key = args->key, .most_words = 2000};
        rh_i_exchange exchange = echo_exchange(&inner);
        status = rh_i_exchange_run(request->channel, &exchange, RH_OK);
    }
    if (status != RH_OK)
        return status;
    const uint64_t *given = (const uint64_t *)(args + 1);
    uint64_t *words = rh_i_buffer_extend(reply, request->count, sizeof *words);
    for (size_t at = 0; at < request->count; at++)
        words[at] =
            streamed ? word_of(args->key, server, rh_i_ids_at(request->rows, at)) : ~given[at];
    return streamed ? RH_OK : rh_i_buffer_append(reply, &(char){(char)server}, 1);
}

static void release(void *context)
{
    ((echo_world *)context)->released = true;
}

rh_i_exchange echo_exchange(echo *state)
{
    static const rh_i_phase phases[] = {
        {plan, pack, unpack, work, .unpack_can_fail = true},
        {plan_streamed, NULL, unpack, work, .unpack_can_fail = true, .streamed = true},
    };
    return (rh_i_exchange){{"echo", "words", 0},   state->service, phases, PHASES, state,
                           .nested = state->nested};
}

void echo_check(const echo *state)
{
    if (state->phase != PHASES - 1 || state->works != PHASES || state->zeros > 0)
        ck_abort_msg("ended in phase %d, having worked %d times", state->phase, state->works);
    check_phase(state);
}

rh_world_options test_world_options(void)
{
    rh_world_options options;
    rh_world_options_init(&options, sizeof options);
    return options;
}

void echo_open(echo_world *place, const rh_world_options *options)
{
    *place = (echo_world){.service = {.serve = serve, .release = release, .context = place}};
    assert_ok(rh_world_create(MPI_COMM_WORLD, options, &place->world));
    if (rh_world_describe(place->world)->role == RH_ROLE_COMPUTE)
        assert_ok(rh_i_service_find(place->world, "echo", &place->service));
    else
        assert_ok(rh_i_service_publish(place->world, "echo", &place->service, RH_OK));
}

void echo_close(echo_world *place)
{
    bool stores = rh_world_describe(place->world)->role != RH_ROLE_COMPUTE;
    if (stores)
        rh_i_service_withdraw(place->world, &place->service);
    assert_ok(rh_world_destroy(&place->world));
    ck_assert(place->released == stores);
}
