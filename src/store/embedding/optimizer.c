/* An optimiser's life and options, and the callers' side of a step. */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <rankhop/results.h>

#include "base/options.h"
#include "store/embedding/embedding.h"

static const rh_optimizer_options defaults = {sizeof defaults, .learning_rate = 0.01, .beta1 = 0.9,
                                              .beta2 = 0.999, .gradient_scale = 1};

void rh_optimizer_options_init(rh_optimizer_options *options, size_t size)
{
    rh_i_options_init(options, size, &defaults, sizeof defaults);
}

const char *rh_i_optimizer_name(rh_method method)
{
    static const char *const names[] = {"SGD", "Adagrad", "rowwise Adagrad", "Adam"};
    return names[method];
}

typedef struct number {
    const char *name;
    size_t offset;
    double bound; /* It is from 0 up to this. */
} number;

static const number numbers[] = {
    {"learning_rate", offsetof(rh_optimizer_options, learning_rate), FLT_MAX},
    {"beta1", offsetof(rh_optimizer_options, beta1), 1},
    {"beta2", offsetof(rh_optimizer_options, beta2), 1},
    {"epsilon", offsetof(rh_optimizer_options, epsilon), FLT_MAX},
    {"weight_decay", offsetof(rh_optimizer_options, weight_decay), FLT_MAX},
    {"initial_accumulator", offsetof(rh_optimizer_options, initial_accumulator), FLT_MAX},
    {"gradient_scale", offsetof(rh_optimizer_options, gradient_scale), FLT_MAX},
};

static double value_of(const rh_optimizer_options *options, const number *which)
{
    return *(const double *)((const char *)options + which->offset);
}

static rh_status read_options(const rh_optimizer_options *given, rh_optimizer_options *options)
{
    *options = defaults;
    rh_status status = rh_i_options_read(given, "rh_optimizer_options", options, sizeof *options);
    if (status != RH_OK)
        return status;
    if ((unsigned)options->method > RH_METHOD_ADAM)
        return rh_i_fail(RH_ERR_ARGUMENT, "method is %d, which is no rh_method",
                         (int)options->method);
    if ((unsigned)options->nonfinite > RH_NONFINITE_APPLY)
        return rh_i_fail(RH_ERR_ARGUMENT, "nonfinite is %d, which is no rh_nonfinite",
                         (int)options->nonfinite);
    for (const number *each = numbers; each < numbers + RH_I_COUNT_OF(numbers); each++) {
        double value = value_of(options, each);
        if (!(value >= 0 && value < each->bound))
            return rh_i_fail(RH_ERR_ARGUMENT, "%s is %g; it must be 0 or more, and %s", each->name,
                             value, each->bound == 1 ? "below 1" : "finite");
    }
    if (options->epsilon == 0)
        options->epsilon = options->method == RH_METHOD_ADAM ? 1e-8 : 1e-10;
    if (options->epsilon < FLT_MIN)
        return rh_i_fail(RH_ERR_ARGUMENT, "epsilon is %g, which float32 cannot hold",
                         options->epsilon);
    return RH_OK;
}

static rh_status print_settings(const rh_i_trained *trained, rh_i_buffer *text)
{
    static const char *const nonfinite[] = {"error", "skip", "apply"};
    const rh_optimizer_options *options = &trained->options;
    const rh_attr_info *info = &trained->rows->info;
    rh_status status = rh_i_buffer_print(
        text, "embedding: %s.%s of graph %" PRIx64 "\nmethod: %s\nnonfinite: %s\n",
        info->type->name, info->name, trained->rows->graph->digest,
        rh_i_optimizer_name(options->method), nonfinite[options->nonfinite]);
    for (size_t i = 0; status == RH_OK && i < RH_I_COUNT_OF(numbers); i++)
        status =
            rh_i_buffer_print(text, "%s: %.17g\n", numbers[i].name, value_of(options, &numbers[i]));
    return status;
}

/* optimizer may be NULL after a failure. */
static rh_status agree_on_settings(rh_world *world, const char *call, rh_optimizer *optimizer,
                                   rh_status status)
{
    if (optimizer)
        optimizer->settings.size = 0;
    for (size_t i = 0; optimizer && status == RH_OK && i < optimizer->count; i++)
        status = print_settings(&optimizer->embeddings[i], &optimizer->settings);
    return rh_i_agree_on(rh_i_world_channel(world), call,
                         optimizer ? optimizer->settings.data : NULL, status);
}

static rh_i_trained *find_trained(rh_optimizer *optimizer, const rh_attr *embedding)
{
    for (size_t i = 0; i < optimizer->count; i++)
        if (optimizer->embeddings[i].rows == embedding)
            return &optimizer->embeddings[i];
    return NULL;
}

static rh_status not_trained(const rh_attr *embedding)
{
    return rh_i_fail(RH_ERR_ARGUMENT, "'%s' is not among the optimiser's embeddings",
                     embedding->info.name);
}

static void free_optimizer(void *object)
{
    rh_optimizer *optimizer = object;
    if (!optimizer)
        return;
    for (size_t i = 0; i < optimizer->count; i++)
        rh_i_sums_free(&optimizer->embeddings[i].sums);
    rh_i_buffer_free(&optimizer->settings);
    rh_i_buffer_free(&optimizer->reports);
    rh_i_buffer_free(&optimizer->additions);
    rh_i_graph_release(optimizer->graph);
    free(optimizer);
}

static rh_status add_embedding(rh_optimizer *optimizer, const rh_attr *embedding,
                               const rh_optimizer_options *options)
{
    if (!embedding)
        return rh_i_missing("rh_optimizer_create", "embeddings");
    if (embedding->graph != optimizer->graph)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "an optimiser takes embeddings of one graph, and '%s' is another's",
                         embedding->info.name);
    if (find_trained(optimizer, embedding))
        return rh_i_fail(RH_ERR_ARGUMENT, "embedding '%s' is given twice", embedding->info.name);
    optimizer->embeddings[optimizer->count++] = (rh_i_trained){embedding, .options = *options};
    return rh_i_embedding_check(embedding);
}

/* Local. *out is to be freed, also after a failure. */
static rh_status new_optimizer(const rh_attr *const *embeddings, size_t count,
                               const rh_optimizer_options *given, rh_optimizer **out)
{
    rh_optimizer_options options;
    rh_status status = read_options(given, &options);
    if (status != RH_OK)
        return status;
    rh_optimizer *new = *out = rh_i_alloc(1, sizeof *new + count * sizeof *new->embeddings);
    if (!new)
        return RH_ERR_NOMEM;
    new->graph = embeddings[0]->graph;
    new->method = options.method;
    new->finalizer = (rh_i_finalizer){.destroy = free_optimizer, .object = new};
    rh_i_graph_retain(new->graph);
    for (size_t i = 0; status == RH_OK && i < count; i++)
        status = add_embedding(new, embeddings[i], &options);
    size_t ranks = (size_t)rh_world_describe(new->graph->world)->size;
    if (status == RH_OK)
        status = rh_i_buffer_reserve(&new->reports, ranks + 1, count);
    return status == RH_OK ? rh_i_buffer_reserve(&new->additions, count, sizeof(rh_i_addition))
                           : status;
}

static rh_status create_state(rh_i_trained *trained, int index)
{
    static const char *const suffixes[][RH_I_MOST_STATES] = {{"sum"}, {"exp_avg", "exp_avg_sq"}};
    const rh_attr *rows = trained->rows;
    rh_method method = trained->options.method;
    char *name = rh_i_format("%s_%s", rows->info.name, suffixes[method == RH_METHOD_ADAM][index]);
    rh_status status =
        rh_i_agree(rh_i_world_channel(rows->graph->world),
                   rh_i_attr_signature("rh_optimizer_create", rows), name ? RH_OK : RH_ERR_NOMEM);
    if (status == RH_OK)
        status = rh_graph_create_attr(rows->graph, rows->info.type->name, name, RH_FLOAT32,
                                      method == RH_METHOD_ROWWISE_ADAGRAD ? 0 : rows->info.ndim,
                                      rows->info.shape, &trained->states[index]);
    free(name);
    if (status == RH_ERR_EXISTS)
        rh_i_set_error("%s, a name that the optimiser needs for its state; does '%s' already have "
                       "an optimiser?",
                       rh_last_error(), rows->info.name);
    if (status != RH_OK)
        return status;
    /* Zeros are written too, so that memory which will not suffice runs out before training. */
    double first = method == RH_METHOD_ADAM ? 0 : trained->options.initial_accumulator;
    return rh_i_embedding_fill("rh_optimizer_create", trained->states[index], (float)first);
}

/* Returns status, or if that is RH_OK the first failure to drop. */
static rh_status drop_states(const rh_optimizer *optimizer, rh_status status)
{
    rh_i_failure failure;
    rh_i_failure_keep(&failure, status);
    for (size_t i = 0; i < optimizer->count; i++) {
        for (int index = 0; index < RH_I_MOST_STATES; index++) {
            const rh_attr *state = optimizer->embeddings[i].states[index];
            status = state && rh_i_attr_check_alive(state) == RH_OK ? rh_attr_drop(state) : RH_OK;
            if (failure.status == RH_OK)
                rh_i_failure_keep(&failure, status);
        }
    }
    return rh_i_failure_raise(&failure);
}

rh_status rh_optimizer_create(const rh_attr *const *embeddings, size_t count,
                              const rh_optimizer_options *options, rh_optimizer **out)
{
    if (out)
        *out = NULL;
    if (count == 0 || !embeddings || !embeddings[0])
        return rh_i_fail(RH_ERR_ARGUMENT, "an optimiser needs at least one embedding");
    rh_world *world = embeddings[0]->graph->world;
    RH_I_LOCK_CALL(world);
    rh_optimizer *new = NULL;
    rh_status status =
        out ? new_optimizer(embeddings, count, options, &new) : rh_i_missing(__func__, "out");
    status = agree_on_settings(world, __func__, new, status);
    if (status != RH_OK || !new) {
        free_optimizer(new);
        return status;
    }
    for (size_t i = 0; i < count; i++)
        for (int index = 0; status == RH_OK && index < rh_i_state_count(new->method); index++)
            status = create_state(&new->embeddings[i], index);
    if (status != RH_OK) {
        status = drop_states(new, status);
        free_optimizer(new);
        return status;
    }
    rh_i_world_attach(world, &new->finalizer);
    *out = new;
    return RH_OK;
}

rh_status rh_optimizer_destroy(rh_optimizer **optimizer)
{
    if (!optimizer || !*optimizer)
        return RH_OK;
    rh_optimizer *old = *optimizer;
    rh_world *world = old->graph->world;
    RH_I_LOCK_CALL(world);
    rh_status status = RH_OK;
    if (rh_world_is_active(world)) {
        status = rh_i_agree(rh_i_world_channel(world),
                            rh_i_attr_signature(__func__, old->embeddings->rows), RH_OK);
        if (status != RH_OK && rh_world_is_active(world))
            return status;
        if (status == RH_OK)
            status = drop_states(old, RH_OK);
    }
    rh_i_world_detach(world, &old->finalizer);
    free_optimizer(old);
    *optimizer = NULL;
    return status;
}

rh_status rh_optimizer_set_options(rh_optimizer *optimizer, const rh_attr *embedding,
                                   const rh_optimizer_options *options)
{
    if (!optimizer)
        return rh_i_missing(__func__, "an optimiser");
    rh_optimizer_options full;
    rh_status status = read_options(options, &full);
    if (status != RH_OK)
        return status;
    if (full.method != optimizer->method)
        return rh_i_fail(RH_ERR_ARGUMENT, "an optimiser's method cannot change from %s to %s",
                         rh_i_optimizer_name(optimizer->method), rh_i_optimizer_name(full.method));
    if (embedding && !find_trained(optimizer, embedding))
        return not_trained(embedding);
    for (size_t i = 0; i < optimizer->count; i++)
        if (!embedding || optimizer->embeddings[i].rows == embedding)
            optimizer->embeddings[i].options = full;
    return RH_OK;
}

rh_status rh_i_optimizer_check(const rh_optimizer *optimizer)
{
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < optimizer->count; i++) {
        const rh_i_trained *trained = &optimizer->embeddings[i];
        status = rh_i_attr_check_alive(trained->rows);
        for (int index = 0; status == RH_OK && index < rh_i_state_count(optimizer->method); index++)
            status = rh_i_attr_check_alive(trained->states[index]);
    }
    return status;
}

static rh_status check_gradients(rh_optimizer *optimizer, const rh_gradient *gradients,
                                 size_t count)
{
    rh_status status = rh_i_optimizer_check(optimizer);
    for (size_t i = 0; status == RH_OK && i < count; i++) {
        const rh_gradient *each = gradients ? &gradients[i] : NULL;
        if (!each || !each->embedding || (each->count > 0 && (!each->ids || !each->rows)))
            return rh_i_missing("rh_optimizer_step", "an embedding, ids and rows in each gradient");
        if (!find_trained(optimizer, each->embedding))
            return not_trained(each->embedding);
        status = rh_i_check_item_count(each->count);
        if (status == RH_OK)
            status = rh_i_check_ids(each->embedding->info.type, each->ids, each->count);
    }
    return status;
}

/* What a rank tells the others about each embedding. */
enum { HAS_GRADIENT = 1, MUST_SKIP = 2 };

/* Make one gradient for each distinct id of an embedding, and check them. */
static rh_status sum_gradients(rh_i_trained *trained, const rh_gradient *gradients, size_t count,
                               char *report)
{
    size_t width = rh_i_embedding_width(trained->rows), rows = 0;
    *report = 0;
    for (size_t i = 0; i < count; i++) {
        if (gradients[i].embedding == trained->rows) {
            rows += gradients[i].count;
            *report = HAS_GRADIENT;
        }
    }
    rh_i_sums *sums = &trained->sums;
    rh_status status = rh_i_sums_reset(sums, rows, width * sizeof(float));
    if (status != RH_OK)
        return status;
    for (size_t i = 0; i < count; i++)
        for (size_t at = 0; gradients[i].embedding == trained->rows && at < gradients[i].count;
             at++)
            rh_i_sums_append(sums, gradients[i].ids[at], gradients[i].rows + at * width);
    rh_i_sums_reduce(sums, RH_FLOAT32, width * sizeof(float));

    rh_nonfinite nonfinite = trained->options.nonfinite;
    size_t bad = nonfinite == RH_NONFINITE_APPLY ? sums->count : rh_i_find_nonfinite(sums, width);
    if (bad < sums->count && nonfinite == RH_NONFINITE_ERROR)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "the gradient of '%s.%s' is not finite for node %" PRId64
                         ", so no row was changed; set nonfinite to skip such steps, or to apply "
                         "them",
                         trained->rows->info.type->name, trained->rows->info.name, sums->keys[bad]);
    if (bad < sums->count)
        *report |= MUST_SKIP;
    return RH_OK;
}

static rh_i_update_rule next_rule(const rh_i_trained *trained, int ranks)
{
    const rh_optimizer_options *options = &trained->options;
    double step_size = options->learning_rate, steps = (double)(trained->steps + 1);
    if (options->method == RH_METHOD_ADAM)
        step_size *= sqrt(1 - pow(options->beta2, steps)) / (1 - pow(options->beta1, steps));
    rh_i_update_rule rule = {.method = options->method,
                             (float)(options->gradient_scale / ranks),
                             (float)options->weight_decay,
                             (float)step_size,
                             (float)options->epsilon,
                             {(float)(1 - options->beta1), (float)(1 - options->beta2)}};
    for (int index = 0; index < rh_i_state_count(options->method); index++)
        rule.states[index] = rh_i_mutable_key_of(trained->states[index]);
    return rule;
}

/* Update the embeddings that any rank has a gradient for. */
static rh_status update(rh_optimizer *optimizer, rh_i_signature signature, const char *reports)
{
    int ranks = rh_world_describe(optimizer->graph->world)->size;
    rh_i_addition *additions = (rh_i_addition *)optimizer->additions.data;
    size_t count = 0;
    for (size_t i = 0; i < optimizer->count; i++) {
        rh_i_trained *trained = &optimizer->embeddings[i];
        trained->rule = next_rule(trained, ranks);
        if (reports[i] & HAS_GRADIENT)
            additions[count++] = (rh_i_addition){trained->rows, &trained->sums,
                                                 .args = RH_I_BYTES_OF(trained->rule)};
    }
    rh_status status = rh_i_add_rows(signature, additions, count, &rh_i_op_update);
    for (size_t i = 0; status == RH_OK && i < optimizer->count; i++) {
        rh_i_trained *trained = &optimizer->embeddings[i];
        trained->steps += (reports[i] & HAS_GRADIENT) != 0;
        for (int index = 0; index < rh_i_state_count(optimizer->method); index++)
            ++*rh_i_attr_puts(trained->states[index]);
    }
    return status;
}

rh_status rh_optimizer_step(rh_optimizer *optimizer, const rh_gradient *gradients, size_t count,
                            bool *skipped)
{
    if (skipped)
        *skipped = false;
    if (!optimizer)
        return rh_i_missing(__func__, "an optimiser");
    rh_world *world = optimizer->graph->world;
    RH_I_LOCK_CALL(world);
    size_t embeddings = optimizer->count;
    char *reports = optimizer->reports.data, *all_reports = reports + embeddings;
    rh_status status = check_gradients(optimizer, gradients, count);
    for (size_t i = 0; status == RH_OK && i < embeddings; i++)
        status = sum_gradients(&optimizer->embeddings[i], gradients, count, &reports[i]);

    rh_i_signature signature = rh_i_attr_signature(__func__, optimizer->embeddings->rows);
    status = agree_on_settings(world, __func__, optimizer, status);
    if (status == RH_OK)
        status = rh_i_all_gather(rh_i_world_channel(world), signature, RH_OK, reports, embeddings,
                                 all_reports);
    if (status != RH_OK)
        return status;
    bool skips = false;
    for (size_t i = 0; i < embeddings * (size_t)rh_world_describe(world)->size; i++) {
        reports[i % embeddings] = (char)(reports[i % embeddings] | all_reports[i]);
        skips |= (all_reports[i] & MUST_SKIP) != 0;
    }
    if (skipped)
        *skipped = skips;
    return skips ? RH_OK : update(optimizer, signature, reports);
}
