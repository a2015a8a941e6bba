#include "train/sage.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "cli/common/outcome.h"
#include "train/matrix.h"
#include "train/rows.h"
#include "util/random.h"

/* Gradients travel as one message, with room to spare for a few sums. */
static const double MAX_PARAMETERS = INT_MAX / 2;

/* A layer takes its targets a tile at a time, so that all passes over one find it in cache. */
enum { TILE_ROWS = 512 };

/* One layer at work on a batch. */
typedef struct layer {
    int number;
    size_t inputs;
    size_t outputs;
    size_t neighbour_weights; /* Where W, V and b start among the parameters. */
    size_t self_weights;
    size_t bias;
    const rh_block *block;
    size_t nodes; /* The targets. */
    const float *input_rows;
    sage_rows *rows;
} layer;

static layer lay_out(const sage_shape *shape, int number)
{
    layer at = {0};
    for (int i = 0; i <= number; i++) {
        at.neighbour_weights = at.bias + at.outputs;
        at.inputs = i == 0 ? shape->features : shape->hidden;
        at.outputs = i == shape->layers - 1 ? shape->classes : shape->hidden;
        at.self_weights = at.neighbour_weights + at.inputs * at.outputs;
        at.bias = at.self_weights + at.inputs * at.outputs;
    }
    at.number = number;
    return at;
}

static layer layer_for(sage_model *model, const sage_batch *batch, int number)
{
    layer at = lay_out(&model->shape, number);
    at.block = &batch->blocks[number];
    at.nodes = (size_t)at.block->num_targets;
    at.input_rows = number == 0 ? batch->features : model->rows[number - 1].outputs;
    at.rows = &model->rows[number];
    return at;
}

static double count_parameters(const sage_shape *shape)
{
    double count = 0;
    for (int number = 0; number < shape->layers; number++) {
        const layer at = lay_out(shape, number);
        count += (2 * (double)at.inputs + 1) * (double)at.outputs;
    }
    return count;
}

rh_status sage_create(sage_model *model, sage_shape shape, uint64_t key)
{
    *model = (sage_model){.shape = shape};
    const double count = count_parameters(&shape);
    if (count > MAX_PARAMETERS)
        return cli_fail(RH_ERR_LIMIT,
                        "%zu features, %zu hidden units and %zu classes make %.0f parameters, "
                        "and the limit is %.0f",
                        shape.features, shape.hidden, shape.classes, count, MAX_PARAMETERS);
    model->parameter_count = (size_t)count;
    model->parameters = calloc(model->parameter_count, sizeof *model->parameters);
    if (!model->parameters)
        return cli_no_memory();
    for (int number = 0; number < shape.layers; number++) {
        const layer at = lay_out(&shape, number);
        const double bound = 1 / sqrt((double)at.inputs);
        for (size_t i = at.neighbour_weights; i < at.bias + at.outputs; i++)
            model->parameters[i] = (float)(bound * (2 * rh_i_random_unit_at(key, i) - 1));
    }
    return RH_OK;
}

static void free_rows(sage_rows *rows)
{
    if (rows->means)
        munmap(rows->means, rows->bytes);
    *rows = (sage_rows){0};
}

void sage_free(sage_model *model)
{
    free(model->parameters);
    for (int number = 0; number < SAGE_MAX_LAYERS; number++)
        free_rows(&model->rows[number]);
    *model = (sage_model){0};
}

/* The three arrays share one mapping, on huge pages if the system allows. */
static rh_status make_room(const layer *at)
{
    sage_rows *rows = at->rows;
    if (at->nodes <= rows->capacity)
        return RH_OK;
    free_rows(rows);
    const size_t capacity = (at->nodes + at->nodes / 8 + 15) / 16 * 16;
    const size_t bytes = capacity * (at->inputs + 2 * at->outputs) * sizeof(float);
    float *room = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return cli_fail(RH_ERR_NOMEM, "out of memory for a layer of %zu nodes", at->nodes);
    madvise(room, bytes, MADV_HUGEPAGE);
    float *outputs = room + capacity * at->inputs;
    *rows = (sage_rows){capacity, bytes, room, outputs, outputs + capacity * at->outputs};
    return RH_OK;
}

static size_t tile_size(const layer *at, size_t first)
{
    return at->nodes - first < TILE_ROWS ? at->nodes - first : TILE_ROWS;
}

static void forward_tile(const sage_model *model, const layer *at, sage_dropout dropout,
                         size_t first)
{
    const size_t count = tile_size(at, first);
    const float *parameters = model->parameters;
    float *means = at->rows->means + first * at->inputs;
    float *outputs = at->rows->outputs + first * at->outputs;
    rows_average(at->block, first, count, at->input_rows, at->inputs, means);
    for (size_t node = 0; node < count; node++)
        memcpy(outputs + node * at->outputs, parameters + at->bias, at->outputs * sizeof(float));
    matrix_add_product(outputs, matrix_of(means, count, at->inputs),
                       matrix_of(parameters + at->neighbour_weights, at->inputs, at->outputs));
    matrix_add_product(outputs, matrix_of(at->input_rows + first * at->inputs, count, at->inputs),
                       matrix_of(parameters + at->self_weights, at->inputs, at->outputs));
    if (at->number < model->shape.layers - 1)
        rows_activate(outputs, count * at->outputs, dropout.share,
                      rh_i_random_at(dropout.key, (uint64_t)at->number), first * at->outputs);
}

/* Softmax and cross-entropy for one seed. */
static void score_seed(const float *logits, size_t classes, size_t label, sage_score *score,
                       float *gradients)
{
    size_t best = 0;
    for (size_t i = 1; i < classes; i++)
        best = logits[i] > logits[best] ? i : best;
    double total = 0;
    for (size_t i = 0; i < classes; i++) {
        gradients[i] = expf(logits[i] - logits[best]);
        total += gradients[i];
    }
    for (size_t i = 0; i < classes; i++)
        gradients[i] = (float)(gradients[i] / total - (i == label));
    score->seeds++;
    score->correct += best == label;
    score->loss += log(total) + logits[best] - logits[label];
}

/* The means have served, so their room takes their gradients. */
static void add_input_gradients(const sage_model *model, const layer *at, size_t first,
                                matrix by_output)
{
    const matrix self = matrix_of(model->parameters + at->self_weights, at->inputs, at->outputs);
    const matrix others =
        matrix_of(model->parameters + at->neighbour_weights, at->inputs, at->outputs);
    float *by_input = model->rows[at->number - 1].output_gradients;
    float *by_mean = at->rows->means + first * at->inputs;
    memset(by_mean, 0, by_output.rows * at->inputs * sizeof(float));
    matrix_add_product(by_mean, by_output, matrix_transpose(others));
    matrix_add_product(by_input + first * at->inputs, by_output, matrix_transpose(self));
    rows_average_backward(at->block, first, by_output.rows, by_mean, at->inputs, by_input);
}

static void backward_tile(const sage_model *model, const layer *at, sage_dropout dropout,
                          size_t first, float *gradient)
{
    const size_t count = tile_size(at, first);
    float *output_gradients = at->rows->output_gradients + first * at->outputs;
    if (at->number < model->shape.layers - 1)
        rows_activate_backward(at->rows->outputs + first * at->outputs, count * at->outputs,
                               dropout.share, output_gradients);
    const matrix by_output = matrix_of(output_gradients, count, at->outputs);
    const matrix means = matrix_of(at->rows->means + first * at->inputs, count, at->inputs);
    const matrix inputs = matrix_of(at->input_rows + first * at->inputs, count, at->inputs);
    matrix_add_product(gradient + at->neighbour_weights, matrix_transpose(means), by_output);
    matrix_add_product(gradient + at->self_weights, matrix_transpose(inputs), by_output);
    for (size_t node = 0; node < count; node++)
        rows_add(gradient + at->bias, 1, output_gradients + node * at->outputs, at->outputs);
    if (at->number > 0)
        add_input_gradients(model, at, first, by_output);
    memset(output_gradients, 0, count * at->outputs * sizeof(float));
}

rh_status sage_run(sage_model *model, const sage_batch *batch, sage_dropout dropout,
                   sage_score *score, float *gradient)
{
    const int last = model->shape.layers - 1;
    const size_t seeds = (size_t)batch->blocks[last].num_targets;
    const size_t classes = model->shape.classes;
    if (seeds == 0)
        return RH_OK;
    for (int number = 0; number <= last; number++) {
        const layer at = layer_for(model, batch, number);
        const rh_status status = make_room(&at);
        if (status != RH_OK)
            return status;
        for (size_t first = 0; first < at.nodes; first += TILE_ROWS)
            forward_tile(model, &at, dropout, first);
    }
    const sage_rows *top = &model->rows[last];
    for (size_t seed = 0; seed < seeds; seed++)
        if (batch->labels[seed] >= 0)
            score_seed(top->outputs + seed * classes, classes, (size_t)batch->labels[seed], score,
                       top->output_gradients + seed * classes);
    if (!gradient)
        memset(top->output_gradients, 0, seeds * classes * sizeof(float));
    for (int number = last; gradient && number >= 0; number--) {
        const layer at = layer_for(model, batch, number);
        for (size_t first = 0; first < at.nodes; first += TILE_ROWS)
            backward_tile(model, &at, dropout, first, gradient);
    }
    return RH_OK;
}
