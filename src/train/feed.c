#include "train/feed.h"

#include <math.h>
#include <stdlib.h>

#include "cli/common/number.h"
#include "train/reduce.h"
#include "util/random.h"

enum { FEATURE_ROWS, LABEL_ROWS };
enum { LARGEST_LABEL, LAST_BAD_NODE };
enum { SCAN_ROWS = 1 << 16, MAX_CLASSES = 1 << 20, LEAST_EVAL_BATCH = 512 };

typedef const char *const usual_names[4];

static usual_names USUAL_FEATURES = {"x", "feat", "node_feat"};
static usual_names USUAL_LABELS = {"y", "label", "node_label"};
static usual_names USUAL_SETS[SPLIT_COUNT] = {{"train"}, {"val", "valid"}, {"test"}};

static const rh_type_info *node_type(const feed *data)
{
    return rh_schema_type(rh_graph_schema(data->graph), 0);
}

static rh_status check_types(const rh_schema *schema)
{
    const int types = rh_schema_type_count(schema);
    if (types == 2 && rh_schema_type(schema, 1)->kind == RH_EDGE)
        return RH_OK;
    return cli_fail(RH_ERR_UNSUPPORTED,
                    "the model takes one node type and one edge type, but the graph has %d types; "
                    "train other models from Python",
                    types);
}

static rh_status find_attr(rh_graph *graph, const char *given, usual_names usual, const char *flag,
                           const rh_attr **out)
{
    for (int i = 0; !given && usual[i]; i++)
        if (rh_graph_node_attr(graph, NULL, usual[i], out) == RH_OK)
            return RH_OK;
    const rh_status status = rh_graph_node_attr(graph, NULL, given ? given : usual[0], out);
    return status == RH_OK ? RH_OK : cli_fail(status, "%s; %s picks one", rh_last_error(), flag);
}

static size_t values_in_row(const rh_attr_info *attr)
{
    return attr->row_bytes / rh_dtype_size(attr->dtype);
}

static rh_status find_attrs(feed *data, const recipe *plan)
{
    rh_status status = find_attr(data->graph, plan->feature_attr, USUAL_FEATURES, "--feature-attr",
                                 &data->features);
    if (status == RH_OK)
        status =
            find_attr(data->graph, plan->label_attr, USUAL_LABELS, "--label-attr", &data->labels);
    if (status != RH_OK)
        return status;
    const rh_attr_info *features = rh_attr_describe(data->features);
    const rh_attr_info *labels = rh_attr_describe(data->labels);
    data->feature_count = values_in_row(features);
    if (data->feature_count == 0)
        return cli_fail(RH_ERR_ARGUMENT, "the features '%s' have no columns", features->name);
    if (values_in_row(labels) != 1)
        return cli_fail(RH_ERR_ARGUMENT,
                        "the labels '%s' hold %zu values for a node, not one class", labels->name,
                        values_in_row(labels));
    if (cli_is_floating(features->dtype) && features->dtype != RH_FLOAT32)
        return rh_attr_as(data->features, RH_FLOAT32, &data->features);
    return RH_OK;
}

typedef struct scan_room {
    rh_id ids[SCAN_ROWS];
    uint64_t stored[SCAN_ROWS];
    double labels[SCAN_ROWS];
} scan_room;

static rh_status scan_labels(feed *data, rh_id first, scan_room *room)
{
    size_t count = 0;
    for (rh_id id = first; count < SCAN_ROWS && id < node_type(data)->count; id++)
        room->ids[count++] = id;
    rh_status status = rh_lookup(data->labels, room->ids, count, room->stored);
    if (status == RH_OK)
        status = rh_dtype_convert(rh_attr_describe(data->labels)->dtype, room->stored, count,
                                  RH_FLOAT64, room->labels);
    for (size_t i = 0; i < count && status == RH_OK; i++) {
        const double label = room->labels[i];
        if (label >= MAX_CLASSES || label > floor(label))
            data->label_scan[LAST_BAD_NODE] = (double)room->ids[i];
        data->label_scan[LARGEST_LABEL] = fmax(data->label_scan[LARGEST_LABEL], label);
    }
    return status;
}

/* The ranks share the reading of every label, so that no batch holds one that the model lacks. */
static rh_status count_classes(feed *data)
{
    const rh_world *world = rh_graph_world(data->graph);
    const rh_world_info *info = rh_world_describe(world);
    const char *name = rh_attr_describe(data->labels)->name;
    double *found = data->label_scan;
    found[LARGEST_LABEL] = found[LAST_BAD_NODE] = -1;
    scan_room *room = malloc(sizeof *room);
    rh_status status = room ? RH_OK : cli_no_memory();
    for (rh_id first = 0; first < node_type(data)->count && status == RH_OK;
         first += (rh_id)SCAN_ROWS * info->size)
        status = scan_labels(data, first + (rh_id)SCAN_ROWS * info->rank, room);
    free(room);
    if (status == RH_OK)
        status = reduce_in_time(world, found, 2, MPI_DOUBLE, MPI_MAX, "labels");
    if (status != RH_OK)
        return status;
    if (found[LAST_BAD_NODE] >= 0)
        return cli_fail(RH_ERR_RANGE, "the label '%s' of node %.0f is not a whole number below %d",
                        name, found[LAST_BAD_NODE], MAX_CLASSES);
    if (found[LARGEST_LABEL] < 0)
        return cli_fail(RH_ERR_RANGE, "every label in '%s' is negative or NaN", name);
    data->class_count = (size_t)found[LARGEST_LABEL] + 1;
    return RH_OK;
}

static size_t batch_size_of(const recipe *plan, split which)
{
    const size_t size = (size_t)plan->numbers.batch_size;
    return which == SPLIT_TRAIN || size > LEAST_EVAL_BATCH ? size : LEAST_EVAL_BATCH;
}

/* Its seeds are a set, or else a list. */
static rh_status create_loader(feed *data, const recipe *plan, split which, const char *set,
                               const rh_seeds *seeds)
{
    const bool trains = which == SPLIT_TRAIN;
    const rh_attr *attrs[] = {[FEATURE_ROWS] = data->features, [LABEL_ROWS] = data->labels};
    rh_sampler_options sampler;
    rh_sampler_options_init(&sampler, sizeof sampler);
    sampler.fanout = trains ? plan->fanout.values : plan->eval_fanout.values;
    sampler.hops = plan->fanout.count;
    sampler.draw = trains ? plan->draw : RH_DRAW_INDEPENDENT;
    sampler.sample_on = plan->sample_on;
    sampler.attrs = attrs;
    sampler.attr_count = sizeof attrs / sizeof *attrs;
    sampler.threads = plan->job.threads;

    rh_loader_options options;
    rh_loader_options_init(&options, sizeof options);
    options.sampler = &sampler;
    options.seed_set = set;
    options.seeds = seeds;
    options.batch_size = batch_size_of(plan, which);
    options.cache_bytes = trains ? plan->job.cache_bytes : 0;
    options.random_seed = plan->numbers.random_seed;
    options.dealing = plan->dealing;
    options.prefetch = plan->job.prefetch;
    options.shuffle = trains;
    return rh_loader_create(data->graph, &options, &data->loaders[which]);
}

/* The same whatever the random seed, so that runs can be compared. */
static split random_split_of(rh_id id)
{
    const double unit = rh_i_random_unit_at(0, (uint64_t)id);
    return unit < 0.6 ? SPLIT_TRAIN : unit < 0.8 ? SPLIT_VAL : SPLIT_TEST;
}

static rh_status load_random_split(feed *data, const recipe *plan, split which)
{
    rh_id *ids = calloc((size_t)node_type(data)->count, sizeof *ids);
    if (!ids)
        return cli_no_memory();
    rh_seeds seeds;
    rh_seeds_init(&seeds, sizeof seeds);
    seeds.ids = ids;
    for (rh_id id = 0; id < node_type(data)->count; id++)
        if (random_split_of(id) == which)
            ids[seeds.count++] = id;
    const rh_status status = create_loader(data, plan, which, NULL, &seeds);
    free(ids);
    return status;
}

static rh_status load_split(feed *data, const recipe *plan, split which)
{
    const rh_set_info *set = NULL;
    const char *name = plan->sets[which];
    for (int i = 0; !name && USUAL_SETS[which][i]; i++)
        if (rh_schema_find_set(rh_graph_schema(data->graph), USUAL_SETS[which][i], &set) == RH_OK)
            name = USUAL_SETS[which][i];
    if (name)
        return create_loader(data, plan, which, name, NULL);
    if (node_type(data)->set_count == 0)
        return load_random_split(data, plan, which);
    if (which == SPLIT_TRAIN)
        return cli_fail(RH_ERR_NOT_FOUND, "%s; --train-set picks one", rh_last_error());
    if (cli_is_speaker(data->graph))
        cli_notice("there is no set '%s', so that accuracy is left out", USUAL_SETS[which][0]);
    return RH_OK;
}

rh_status feed_open(feed *data, rh_graph *graph, const recipe *plan)
{
    data->graph = graph;
    rh_status status = check_types(rh_graph_schema(graph));
    if (status == RH_OK)
        status = find_attrs(data, plan);
    if (status == RH_OK)
        status = count_classes(data);
    if (status == RH_OK && node_type(data)->set_count == 0 && cli_is_speaker(graph))
        cli_notice(
            "the graph has no node sets, so a random 60%% trains, 20%% validates and 20%% tests");
    for (split which = SPLIT_TRAIN; which < SPLIT_COUNT && status == RH_OK; which++)
        status = load_split(data, plan, which);
    return status;
}

static rh_status make_room(feed *data, size_t rows, bool for_features)
{
    if (rows <= data->room)
        return RH_OK;
    free(data->seed_labels);
    free(data->converted);
    data->room = rows + rows / 8;
    data->seed_labels = calloc(data->room, sizeof *data->seed_labels);
    data->converted = for_features ? calloc(data->room, data->feature_count * sizeof(float)) : NULL;
    return data->seed_labels && (data->converted || !for_features) ? RH_OK : cli_no_memory();
}

static rh_status convert_rows(feed *data, sage_batch *batch)
{
    const size_t nodes = (size_t)batch->blocks[0].num_sources;
    const size_t seeds = (size_t)rh_batch_describe(data->batch)->seed_count;
    const rh_dtype feature_type = rh_attr_describe(data->features)->dtype;
    const void *features = rh_batch_rows(data->batch, FEATURE_ROWS);
    rh_status status = make_room(data, nodes, feature_type != RH_FLOAT32);
    if (status == RH_OK && data->converted)
        status = rh_dtype_convert(feature_type, features, nodes * data->feature_count, RH_FLOAT32,
                                  data->converted);
    if (status == RH_OK && nodes > 0)
        status = rh_dtype_convert(rh_attr_describe(data->labels)->dtype,
                                  rh_batch_rows(data->batch, LABEL_ROWS), seeds, RH_FLOAT64,
                                  data->seed_labels);
    batch->features = data->converted ? data->converted : features;
    batch->labels = data->seed_labels;
    return status;
}

rh_status feed_next(feed *data, split which, sage_batch *out)
{
    *out = (sage_batch){0};
    rh_batch_release(&data->batch);
    rh_status status = rh_loader_next(data->loaders[which], &data->batch);
    if (status != RH_OK || !data->batch)
        return status;
    for (int layer = 0; layer < rh_batch_describe(data->batch)->hops && status == RH_OK; layer++)
        status = rh_batch_get_block(data->batch, NULL, layer, &out->blocks[layer]);
    return status == RH_OK ? convert_rows(data, out) : status;
}

void feed_free(feed *data)
{
    rh_batch_release(&data->batch);
    free(data->seed_labels);
    free(data->converted);
}
