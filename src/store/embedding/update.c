/* Each operation here is rounded by itself, in one order, so all processors give the same bits. */
#include "store/embedding/update.h"

#include <math.h>
#include <string.h>
#if defined(__x86_64__)
#include <immintrin.h>
#endif

#define ALWAYS_INLINE inline __attribute__((always_inline))

enum { LANES = 8, ROWS_AHEAD = 4, FETCHED_AHEAD = 8 * RH_I_CACHE_LINE, TASK_VALUES = 1 << 18 };

typedef float lanes __attribute__((vector_size(LANES * sizeof(float))));

typedef struct updating {
    rh_i_update_rule rule;
    const rh_i_sums *gradients;
    size_t width;
    int array_count;
    rh_i_mutable *arrays[1 + RH_I_MOST_STATES]; /* The rows, and then the state. */
} updating;

#if defined(__x86_64__)
__attribute__((target("avx2"))) static inline void roots_with_avx2(lanes *values)
{
    *values = _mm256_sqrt_ps(*values);
}
#endif

static ALWAYS_INLINE void take_roots(lanes *values, bool avx2)
{
#if defined(__x86_64__)
    if (avx2) {
        roots_with_avx2(values);
        return;
    }
#endif
    (void)avx2;
    for (int lane = 0; lane < LANES; lane++)
        (*values)[lane] = sqrtf((*values)[lane]);
}

/* Lanes past count are 0. */
static ALWAYS_INLINE void load(lanes *to, const float *from, size_t count)
{
    if (count < LANES)
        *to = (lanes){0};
    memcpy(to, from, count * sizeof *from);
}

static ALWAYS_INLINE void store(float *to, const lanes *from, size_t count)
{
    memcpy(to, from, count * sizeof *to);
}

/* One row: its gradient, its values and its state. */
typedef struct row {
    const float *sum;
    float *values, *first, *second;
    float divisor; /* Of rowwise Adagrad. */
} row;

static ALWAYS_INLINE void load_gradient(const rh_i_update_rule *rule, const row *each, size_t at,
                                        size_t count, lanes *values, lanes *gradient)
{
    load(values, each->values + at, count);
    load(gradient, each->sum + at, count);
    *gradient *= rule->scale;
    if (rule->weight_decay != 0)
        *gradient += *values * rule->weight_decay;
}

static ALWAYS_INLINE void add_squares(const rh_i_update_rule *rule, const row *each, size_t at,
                                      size_t count, lanes *squares)
{
    lanes values, gradient;
    load_gradient(rule, each, at, count, &values, &gradient);
    *squares += gradient * gradient;
}

static ALWAYS_INLINE float update_row_sum(const rh_i_update_rule *rule, const row *each,
                                          size_t width)
{
    lanes squares = {0};
    size_t at = 0;
    for (; at + LANES <= width; at += LANES)
        add_squares(rule, each, at, LANES, &squares);
    if (at < width)
        add_squares(rule, each, at, width - at, &squares);
    float total = 0;
    for (int lane = 0; lane < LANES; lane++)
        total += squares[lane];
    *each->first += total / (float)width;
    return sqrtf(*each->first) + rule->epsilon;
}

static ALWAYS_INLINE void update_lanes(const rh_i_update_rule *rule, rh_method method,
                                       const row *each, size_t at, size_t count, bool avx2)
{
    lanes values, change, mean, square;
    load_gradient(rule, each, at, count, &values, &change);
    if (method == RH_METHOD_ADAGRAD) {
        load(&square, each->first + at, count);
        square += change * change;
        store(each->first + at, &square, count);
        take_roots(&square, avx2);
        change /= square + rule->epsilon;
    } else if (method == RH_METHOD_ADAM) {
        load(&mean, each->first + at, count);
        load(&square, each->second + at, count);
        mean += (change - mean) * rule->rates[0];
        square += (change * change - square) * rule->rates[1];
        store(each->first + at, &mean, count);
        store(each->second + at, &square, count);
        take_roots(&square, avx2);
        change = mean / (square + rule->epsilon);
    } else if (method == RH_METHOD_ROWWISE_ADAGRAD) {
        change /= each->divisor;
    }
    values -= change * rule->step_size;
    store(each->values + at, &values, count);
}

static ALWAYS_INLINE float *row_in(const rh_i_mutable *array, rh_i_address address)
{
    rh_i_place place = rh_i_address_place(address);
    return (float *)((char *)rh_i_mutable_rows(array, place.part) +
                     (size_t)place.row * array->key.row_bytes);
}

static ALWAYS_INLINE void prefetch(const void *start, size_t bytes)
{
    for (size_t at = 0; at < rh_i_min(bytes, FETCHED_AHEAD); at += RH_I_CACHE_LINE)
        __builtin_prefetch((const char *)start + at);
}

static ALWAYS_INLINE void update_by(const updating *job, rh_method method, size_t first, size_t end,
                                    bool avx2)
{
    const rh_i_update_rule rule = job->rule;
    const rh_i_address *addresses = job->gradients->keys;
    size_t width = job->width;
    int states = rh_i_state_count(method);
    for (size_t i = first; i < end; i++) {
        size_t ahead = rh_i_min(i + ROWS_AHEAD, end - 1);
        prefetch(job->gradients->rows[ahead], width * sizeof(float));
        for (int array = 0; array <= states; array++)
            prefetch(row_in(job->arrays[array], addresses[ahead]),
                     job->arrays[array]->key.row_bytes);

        row each = {job->gradients->rows[i], row_in(job->arrays[0], addresses[i]),
                    states > 0 ? row_in(job->arrays[1], addresses[i]) : NULL,
                    states > 1 ? row_in(job->arrays[2], addresses[i]) : NULL, 0};
        if (method == RH_METHOD_ROWWISE_ADAGRAD)
            each.divisor = update_row_sum(&rule, &each, width);
        size_t at = 0;
        for (; at + LANES <= width; at += LANES)
            update_lanes(&rule, method, &each, at, LANES, avx2);
        if (at < width)
            update_lanes(&rule, method, &each, at, width - at, avx2);
    }
}

/* Each method gets a loop of its own. */
static ALWAYS_INLINE void update_rows(const updating *job, size_t first, size_t end, bool avx2)
{
    switch (job->rule.method) {
    case RH_METHOD_SGD: update_by(job, RH_METHOD_SGD, first, end, avx2); break;
    case RH_METHOD_ADAGRAD: update_by(job, RH_METHOD_ADAGRAD, first, end, avx2); break;
    case RH_METHOD_ADAM: update_by(job, RH_METHOD_ADAM, first, end, avx2); break;
    default: update_by(job, RH_METHOD_ROWWISE_ADAGRAD, first, end, avx2);
    }
}

#if defined(__x86_64__)
__attribute__((target("avx2"))) static void update_with_avx2(const updating *job, size_t first,
                                                             size_t end)
{
    update_rows(job, first, end, true);
}
#endif

static size_t task_rows(const updating *job)
{
    return rh_i_divide_up(TASK_VALUES, job->width);
}

static rh_status update_task(void *user, int thread_id, size_t task)
{
    (void)thread_id;
    const updating *job = user;
    size_t first = task * task_rows(job);
    size_t end = rh_i_min(first + task_rows(job), job->gradients->count);
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2")) {
        update_with_avx2(job, first, end);
        return RH_OK;
    }
#endif
    update_rows(job, first, end, false);
    return RH_OK;
}

static rh_status find_arrays(const rh_graph *graph, rh_i_arrived *arrived, updating *job)
{
    const rh_i_update_rule *rule = rh_i_bytes_take(&arrived->args, 1, sizeof *rule);
    const rh_i_mutable_key *key = &arrived->attr->key;
    if (!rule || rule->method < RH_METHOD_SGD || rule->method > RH_METHOD_ADAM ||
        arrived->dtype != RH_FLOAT32 || key->row_bytes < sizeof(float))
        return rh_i_malformed("no such update");
    *job = (updating){*rule,
                      arrived->sums,
                      key->row_bytes / sizeof(float),
                      1 + rh_i_state_count((rh_method)rule->method),
                      {arrived->attr}};
    size_t state_bytes = rule->method == RH_METHOD_ROWWISE_ADAGRAD ? sizeof(float) : key->row_bytes;
    for (int array = 1; array < job->array_count; array++) {
        rh_i_mutable *state = rh_i_mutable_find(graph, &rule->states[array - 1]);
        if (!state || state->key.type != key->type || state->key.row_bytes != state_bytes)
            return rh_i_malformed("no such state of an optimiser");
        state->writes++;
        job->arrays[array] = state;
    }
    return RH_OK;
}

static rh_status serve_update(rh_graph *graph, const rh_i_op_request *request, rh_i_buffer *reply)
{
    (void)reply;
    rh_i_arrived arrived;
    rh_status status = rh_i_add_arrived(graph, request, &arrived);
    if (status != RH_OK)
        return status;
    updating job;
    status = find_arrays(graph, &arrived, &job);
    if (status == RH_OK) {
        rh_i_thread_pool **pool = &arrived.attr->pending.thread_pool;
        size_t tasks = rh_i_divide_up(arrived.sums->count, task_rows(&job));
        int cores = rh_i_world_cores(graph->world);
        /* It is too late to fail, and one thread can do it all. */
        if (!*pool && tasks > 1 && cores > 1 && rh_i_thread_pool_create(cores, pool) != RH_OK)
            *pool = NULL;
        status = rh_i_thread_pool_run(*pool, update_task, &job, tasks);
    }
    rh_i_mutable_unlock(graph);
    return status;
}

const rh_i_op rh_i_op_update = {serve_update, RH_I_REACH_SERVER};

/* Times 0, a finite value is 0, and any other NaN. */
static bool is_finite(const float *values, size_t width)
{
    typedef float four __attribute__((vector_size(4 * sizeof(float)), aligned(4), may_alias));
    four sum = {0};
    size_t at = 0;
    for (; at + 16 <= width; at += 16) {
        const four *next = (const four *)(values + at);
        sum += (next[0] * 0 + next[1] * 0) + (next[2] * 0 + next[3] * 0);
    }
    float total = (sum[0] + sum[1]) + (sum[2] + sum[3]);
    for (; at < width; at++)
        total += values[at] * 0;
    return total == 0;
}

size_t rh_i_find_nonfinite(const rh_i_sums *sums, size_t width)
{
    size_t i = 0;
    while (i < sums->count && is_finite(sums->rows[i], width))
        i++;
    return i;
}
