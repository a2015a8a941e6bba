#include "world/echo.h"

#include "util/random.h"

enum { PHASES = 2, MOST_CHUNKS = 4 };

static const uint64_t POISON = UINT64_MAX;

static uint64_t chunk_count(const echo *state, int server)
{
    return (state->key + (uint64_t)(3 * state->phase + server)) % MOST_CHUNKS;
}

static rh_i_random chunk_words(const echo *state, int server, uint64_t chunk, size_t *count)
{
    rh_i_random random = {
        rh_i_subkey(state->key, (uint64_t)(state->phase * 100 + server) * 100 + chunk)};
    *count = 1 + rh_i_random_below(&random, state->most_words);
    return random;
}

static rh_status outcome_of(const echo *state, echo_step step)
{
    return state->fails_in == step ? rh_i_fail(RH_ERR_RANGE, "step %d refuses", (int)step) : RH_OK;
}

static void check_phase(const echo *state)
{
    for (int server = 0; server < rh_world_describe(state->world)->storage_ranks; server++)
        if (state->unpacked[server] != chunk_count(state, server))
            ck_abort_msg("server %d answered %d chunks", server, (int)state->unpacked[server]);
}

static rh_status prepare(void *user, int phase)
{
    echo *state = user;
    if (phase > 0)
        check_phase(state);
    state->phase = phase;
    memset(state->packed, 0, sizeof state->packed);
    memset(state->unpacked, 0, sizeof state->unpacked);
    return RH_OK;
}

static rh_status pack(void *user, int server, rh_i_buffer *request, bool *more)
{
    echo *state = user;
    if (state->fails_in == ECHO_SERVE)
        return rh_i_buffer_append(request, &POISON, sizeof POISON);
    if (state->packed[server] == chunk_count(state, server))
        return outcome_of(state, ECHO_PACK);
    size_t count = 0;
    rh_i_random random = chunk_words(state, server, state->packed[server]++, &count);
    uint64_t *words = rh_i_buffer_extend(request, count, sizeof *words);
    for (size_t at = 0; at < count; at++)
        words[at] = rh_i_random_bits(&random) >> 1;
    *more = state->packed[server] < chunk_count(state, server);
    return outcome_of(state, ECHO_PACK);
}

static rh_status work(void *user)
{
    ((echo *)user)->works++;
    return outcome_of(user, ECHO_WORK);
}

static rh_status unpack(void *user, int server, rh_i_bytes reply)
{
    echo *state = user;
    size_t count = 0;
    rh_i_random random = chunk_words(state, server, state->unpacked[server]++, &count);
    const uint64_t *words = rh_i_bytes_take(&reply, count, sizeof *words);
    bool right = words && reply.size == 1 && *reply.data == server;
    for (size_t at = 0; right && at < count; at++)
        right = words[at] == ~(rh_i_random_bits(&random) >> 1);
    if (!right)
        ck_abort_msg("a wrong reply from server %d", server);
    return outcome_of(state, ECHO_UNPACK);
}

/* The reply is the request's words inverted, and a byte that names the server. */
static rh_status serve(void *context, const rh_i_serving *serving, rh_i_bytes request,
                       rh_i_buffer *reply)
{
    echo_world *place = context;
    size_t count = request.size / sizeof(uint64_t);
    const uint64_t *words = rh_i_bytes_take(&request, count, sizeof *words);
    if (*words == POISON)
        return rh_i_fail(RH_ERR_RANGE, "step %d refuses", (int)ECHO_SERVE);
    if (serving->channel) {
        echo inner = {place->world, &place->service, .key = *words, .most_words = 2000};
        rh_i_exchange exchange = echo_exchange(&inner);
        rh_status status = rh_i_exchange_run(serving->channel, &exchange, RH_OK);
        if (status != RH_OK)
            return status;
    }
    uint64_t *inverted = rh_i_buffer_extend(reply, count, sizeof *inverted);
    for (size_t at = 0; at < count; at++)
        inverted[at] = ~words[at];
    char server = (char)rh_world_describe(place->world)->rank;
    return rh_i_buffer_append(reply, &server, 1);
}

static void release(void *context)
{
    ((echo_world *)context)->released = true;
}

rh_i_exchange echo_exchange(echo *state)
{
    static const rh_i_exchange_steps plain = {prepare, pack, work, unpack, true, false};
    static const rh_i_exchange_steps nested = {prepare, pack, work, unpack, true, true};
    return (rh_i_exchange){.signature = {.call = "echo", .subject = "words"},
                           .service = state->service,
                           .steps = state->nested ? &nested : &plain,
                           .user = state,
                           .phases = PHASES};
}

void echo_check(const echo *state)
{
    if (state->phase != PHASES - 1 || state->works != PHASES)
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
