/* rankhop sample: one batch, with every option of the sampler. */
#include "cli/batch_output.h"
#include "cli/commands.h"
#include "cli/common/job.h"
#include "cli/common/sampling.h"

typedef struct batch_request {
    cli_sampling sampling;
    cli_list seeds;
    cli_list times;
    cli_list labels;
    cli_list relations;
    uint64_t key;
    bool json;
} batch_request;

static const cli_option request_options[] = {
    {"seeds", "LIST", cli_parse_seeds, offsetof(batch_request, seeds),
     "node ids, or links written SOURCE:TARGET"},
    {"seed-times", "LIST", cli_parse_times, offsetof(batch_request, times),
     "a number, or a date such as 2024-01-31T12:00, for each seed (default: the nodes' own)"},
    {"seed-labels", "LIST", cli_parse_numbers, offsetof(batch_request, labels),
     "one for each link"},
    {"seed-relations", "LIST", cli_parse_integers, offsetof(batch_request, relations),
     "one for each link, with --relation-attr"},
    {"random-seed", "S", cli_parse_unsigned, offsetof(batch_request, key),
     "the batch's key (default: 0)"},
    {"json", NULL, cli_parse_switch, offsetof(batch_request, json),
     "print the fields of a PyG batch, as one line of JSON"},
    {0},
};

static rh_status check_one_a_seed(const batch_request *request, const cli_list *list,
                                  const char *flag)
{
    if (!list->items || list->count == request->seeds.count)
        return RH_OK;
    return cli_misuse("%s has %zu values for %zu seeds", flag, list->count, request->seeds.count);
}

static rh_status check_request(const batch_request *request)
{
    if (!request->seeds.items)
        return cli_misuse("--seeds LIST is needed");
    if (!cli_sampling_has_fanout(&request->sampling))
        return cli_misuse("--fanout LIST is needed");
    if (request->sampling.attr_names.items && !request->json)
        return cli_misuse("--attrs needs --json");
    if (request->times.items && !request->sampling.options.time_attr)
        return cli_misuse("--seed-times needs --time-attr");
    if (request->labels.count > 0 && !request->seeds.targets)
        return cli_misuse("--seed-labels needs links, so write each seed as SOURCE:TARGET");
    rh_status status = check_one_a_seed(request, &request->times, "--seed-times");
    if (status == RH_OK)
        status = check_one_a_seed(request, &request->relations, "--seed-relations");
    return status == RH_OK ? check_one_a_seed(request, &request->labels, "--seed-labels") : status;
}

static rh_status create_sampler(rh_graph *graph, batch_request *request, rh_sampler **out)
{
    rh_sampler_options *options = &request->sampling.options;
    rh_status status = cli_sampling_resolve(graph, &request->sampling);
    if (request->seeds.targets)
        options->seed_kind = RH_EDGE;
    if (status == RH_OK)
        status = rh_sampler_create(graph, options, out);
    const bool are_nodes = request->seeds.count > 0 && !request->seeds.targets;
    if (status == RH_OK && options->seed_kind == RH_EDGE && are_nodes)
        return cli_misuse("--seed-type names an edge type, so write each seed as SOURCE:TARGET");
    return status;
}

/* The ranks that do not print ask for nothing. */
static rh_status draw(rh_sampler *sampler, const batch_request *request, bool speaks,
                      rh_batch **out)
{
    rh_seeds seeds;
    rh_seeds_init(&seeds, sizeof seeds);
    seeds.count = speaks ? request->seeds.count : 0;
    seeds.ids = request->seeds.values;
    seeds.targets = request->seeds.targets;
    seeds.times = cli_list_numbers(&request->times, &seeds.time_dtype);
    seeds.time_unit = request->times.unit;
    seeds.labels = cli_list_numbers(&request->labels, &seeds.label_dtype);
    seeds.relations = request->relations.values;
    return rh_sample(sampler, &seeds, request->key, out);
}

static rh_status sample(rh_graph *graph, void *user)
{
    batch_request *request = user;
    const rh_sampler_options *options = &request->sampling.options;
    const bool speaks = cli_is_speaker(graph);
    rh_sampler *sampler = NULL;
    rh_batch *batch = NULL;
    rh_status status = create_sampler(graph, request, &sampler);
    if (status == RH_OK)
        status = draw(sampler, request, speaks, &batch);
    if (status == RH_OK && speaks && request->json)
        cli_write_batch(rh_graph_schema(graph), batch, options->attrs, options->attr_count);
    else if (status == RH_OK && speaks)
        cli_print_batch(rh_graph_schema(graph), batch);
    rh_batch_release(&batch);
    return status;
}

int cli_sample(int argc, char **argv)
{
    batch_request request = {0};
    cli_sampling_init(&request.sampling);
    cli_job job;
    cli_job_init(&job);
    const cli_command command = {
        .name = "rankhop sample",
        .synopsis = "DIR --seeds LIST --fanout [TYPE=]LIST [OPTION]...",
        .summary =
            "Print one sampled batch.\n\n"
            "Edges are shown as SOURCE:TARGET, and the nodes of a disjoint batch as\n"
            "ID/SEED. The batch is the same alone and under mpirun on any ranks.\n" CLI_LIST_HELP,
        .epilogue = "Example:\n  rankhop sample graph --seeds 0,1,2 --fanout 10,5 --json",
        .groups = {{"Request", request_options, &request},
                   {"Sampling", cli_sampling_options, &request.sampling},
                   {"Time", cli_time_options, &request.sampling},
                   {"Links", cli_link_options, &request.sampling},
                   CLI_JOB_GROUPS(&job)},
        .operands = &job.path,
    };
    rh_status status = cli_parse(&command, argc, argv);
    if (status == RH_OK)
        status = check_request(&request);
    const int exit_status = cli_job_run(&job, status, sample, &request);
    cli_sampling_free(&request.sampling);
    cli_list_free(&request.seeds);
    cli_list_free(&request.times);
    cli_list_free(&request.labels);
    cli_list_free(&request.relations);
    return exit_status;
}
