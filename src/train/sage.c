#include "train/sage.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/outcome.h"
#include "train/matrix.h"
#include "util/random.h"

/* Gradients travel as one message, with room to spare for a few sums. */
static const double MAX_PARAMETERS = INT_MAX / 2;

/* One layer at work on a batch. Nodes and edges come hop by hop, so it takes a prefix of each. */
typedef struct layer {
    int number;
    size_t inputs;
    size_t outputs;
    size_t neighbour_weights; /* Where W, V and b start among the parameters. */
    size_t self_weights;
    size_t bias;
    size_t nodes;
    size_t edges;
    const int64_t *sources;
    const int64_t *targets;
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
    for (int hop = 0; hop < model->shape.layers - number; hop++) {
        at.nodes += (size_t)batch->nodes->num_sampled[hop];
        at.edges += (size_t)batch->edges->num_sampled[hop];
    }
    at.sources = batch->edges->edge_index;
    at.targets = at.edges > 0 ? at.sources + batch->edges->count : NULL;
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

void sage_free(sage_model *model)
{
    free(model->parameters);
    for (int number = 0; number < SAGE_MAX_LAYERS; number++)
        free(model->rows[number].means);
    *model = (sage_model){0};
}

/* The four arrays share one block. */
static rh_status make_room(const layer *at)
{
    sage_rows *rows = at->rows;
    if (at->nodes <= rows->capacity)
        return RH_OK;
    free(rows->means);
    const size_t capacity = at->nodes + at->nodes / 8;
    *rows =
        (sage_rows){.means = calloc(capacity, (at->inputs + 2 * at->outputs + 1) * sizeof(float))};
    if (!rows->means)
        return cli_fail(RH_ERR_NOMEM, "out of memory for a layer of %zu nodes", at->nodes);
    rows->capacity = capacity;
    rows->outputs = rows->means + capacity * at->inputs;
    rows->output_gradients = rows->outputs + capacity * at->outputs;
    rows->inverse_degrees = rows->output_gradients + capacity * at->outputs;
    return RH_OK;
}

static void average_neighbours(const layer *at)
{
    float *inverse_degrees = at->rows->inverse_degrees;
    for (size_t edge = 0, end = 0; edge < at->edges; edge = end) {
        while (end < at->edges && at->targets[end] == at->targets[edge])
            end++;
        inverse_degrees[at->targets[edge]] = 1 / (float)(end - edge);
    }
    memset(at->rows->means, 0, at->nodes * at->inputs * sizeof(float));
    for (size_t edge = 0; edge < at->edges; edge++) {
        const size_t target = (size_t)at->targets[edge];
        matrix_add_row(at->rows->means + target * at->inputs, inverse_degrees[target],
                       at->input_rows + (size_t)at->sources[edge] * at->inputs, at->inputs);
    }
}

static void run_forward(const layer *at, const float *parameters)
{
    float *outputs = at->rows->outputs;
    average_neighbours(at);
    for (size_t node = 0; node < at->nodes; node++)
        memcpy(outputs + node * at->outputs, parameters + at->bias, at->outputs * sizeof(float));
    matrix_add_product(outputs, matrix_of(at->rows->means, at->nodes, at->inputs),
                       matrix_of(parameters + at->neighbour_weights, at->inputs, at->outputs));
    matrix_add_product(outputs, matrix_of(at->input_rows, at->nodes, at->inputs),
                       matrix_of(parameters + at->self_weights, at->inputs, at->outputs));
    memset(at->rows->output_gradients, 0, at->nodes * at->outputs * sizeof(float));
}

static float kept_scale(sage_dropout dropout)
{
    return (float)(1 / (1 - dropout.share));
}

/* Both tests are coin tosses, so they multiply and do not branch. A NaN then stays one, too. */
static void activate(const layer *at, sage_dropout dropout)
{
    float *outputs = at->rows->outputs;
    const float scales[] = {0, kept_scale(dropout)};
    for (size_t i = 0; i < at->nodes * at->outputs; i++)
        outputs[i] *= scales[(outputs[i] > 0) & sage_keeps(dropout, at->number, i)];
}

/* An output is above 0 just where ReLU and dropout both let it through. */
static void activate_backward(const layer *at, sage_dropout dropout)
{
    const float scales[] = {0, kept_scale(dropout)};
    for (size_t i = 0; i < at->nodes * at->outputs; i++)
        at->rows->output_gradients[i] *= scales[at->rows->outputs[i] > 0];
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

static void add_parameter_gradients(const layer *at, float *gradient)
{
    const matrix by_output = matrix_of(at->rows->output_gradients, at->nodes, at->outputs);
    matrix_add_product(gradient + at->neighbour_weights,
                       matrix_transpose(matrix_of(at->rows->means, at->nodes, at->inputs)),
                       by_output);
    matrix_add_product(gradient + at->self_weights,
                       matrix_transpose(matrix_of(at->input_rows, at->nodes, at->inputs)),
                       by_output);
    for (size_t node = 0; node < at->nodes; node++)
        matrix_add_row(gradient + at->bias, 1, by_output.values + node * at->outputs, at->outputs);
}

/* The means have served, so their room takes their gradients. */
static void add_input_gradients(const layer *at, const float *parameters, float *by_input)
{
    const matrix by_output = matrix_of(at->rows->output_gradients, at->nodes, at->outputs);
    const matrix self = matrix_of(parameters + at->self_weights, at->inputs, at->outputs);
    const matrix others = matrix_of(parameters + at->neighbour_weights, at->inputs, at->outputs);
    float *by_mean = at->rows->means;
    memset(by_mean, 0, at->nodes * at->inputs * sizeof(float));
    matrix_add_product(by_input, by_output, matrix_transpose(self));
    matrix_add_product(by_mean, by_output, matrix_transpose(others));
    for (size_t edge = 0; edge < at->edges; edge++) {
        const size_t target = (size_t)at->targets[edge];
        matrix_add_row(by_input + (size_t)at->sources[edge] * at->inputs,
                       at->rows->inverse_degrees[target], by_mean + target * at->inputs,
                       at->inputs);
    }
}

static void run_backward(sage_model *model, const sage_batch *batch, sage_dropout dropout,
                         float *gradient)
{
    for (int number = model->shape.layers - 1; number >= 0; number--) {
        const layer at = layer_for(model, batch, number);
        if (number < model->shape.layers - 1)
            activate_backward(&at, dropout);
        add_parameter_gradients(&at, gradient);
        if (number > 0)
            add_input_gradients(&at, model->parameters, model->rows[number - 1].output_gradients);
    }
}

rh_status sage_run(sage_model *model, const sage_batch *batch, sage_dropout dropout,
                   sage_score *score, float *gradient)
{
    const size_t seeds = (size_t)batch->nodes->num_sampled[0];
    const size_t classes = model->shape.classes;
    const int last = model->shape.layers - 1;
    if (seeds == 0)
        return RH_OK;
    for (int number = 0; number <= last; number++) {
        const layer at = layer_for(model, batch, number);
        const rh_status status = make_room(&at);
        if (status != RH_OK)
            return status;
        run_forward(&at, model->parameters);
        if (number < last)
            activate(&at, dropout);
    }
    const sage_rows *top = &model->rows[last];
    for (size_t seed = 0; seed < seeds; seed++)
        if (batch->labels[seed] >= 0)
            score_seed(top->outputs + seed * classes, classes, (size_t)batch->labels[seed], score,
                       top->output_gradients + seed * classes);
    if (gradient)
        run_backward(model, batch, dropout, gradient);
    return RH_OK;
}
