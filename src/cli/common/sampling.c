#include "cli/common/sampling.h"

#include <stdlib.h>
#include <string.h>

#include "cli/common/names.h"

static rh_status add_type_fanout(cli_sampling *sampling, const char *name, size_t length,
                                 cli_list *counts)
{
    const size_t count = sampling->options.type_fanout_count;
    rh_fanout *grown = realloc(sampling->type_fanouts, (count + 1) * sizeof *grown);
    if (!grown)
        return cli_no_memory();
    grown[count] = (rh_fanout){strndup(name, length), counts->values, counts->count};
    counts->values = NULL;
    sampling->type_fanouts = grown;
    sampling->options.type_fanout_count++;
    return grown[count].edge_type ? RH_OK : cli_no_memory();
}

/* A type's name and a file's path may both hold '='. */
static rh_status parse_fanout(const cli_option *option, const char *text, void *field)
{
    cli_sampling *sampling = field;
    const char *before_file = strstr(text, "=@");
    const char *equals = before_file ? before_file : strrchr(text, '=');
    if (!equals || *text == '@')
        return cli_parse_integers(option, text, &sampling->fanout);
    cli_list counts = {0};
    rh_status status = cli_parse_integers(option, equals + 1, &counts);
    if (status == RH_OK)
        status = add_type_fanout(sampling, text, (size_t)(equals - text), &counts);
    cli_list_free(&counts);
    return status;
}

/* The unit whose name follows a digit at the end of a text. */
static rh_time_unit unit_ending(const char *text)
{
    const char *end = text + strlen(text);
    while (end > text && !strchr("0123456789", end[-1]))
        end--;
    for (rh_time_unit unit = RH_UNIT_YEARS; *text != '@' && rh_time_unit_name(unit); unit++)
        if (end > text && strcmp(end, rh_time_unit_name(unit)) == 0)
            return unit;
    return RH_UNIT_NONE;
}

static rh_status parse_window(const cli_option *option, const char *text, void *field)
{
    cli_list *window = field;
    const rh_time_unit unit = unit_ending(text);
    char *number = strndup(text, strlen(text) - (unit ? strlen(rh_time_unit_name(unit)) : 0));
    const rh_status status = number ? cli_parse_numbers(option, number, field) : cli_no_memory();
    free(number);
    window->unit = unit;
    return status != RH_OK || window->count == 1 ? status
                                                 : cli_misuse("'%s' is not one number", text);
}

/* The library reads 0 as its default. */
static rh_status parse_positive(const cli_option *option, const char *text, void *field)
{
    const rh_status status = cli_parse_real(option, text, field);
    return status != RH_OK || *(double *)field > 0 ? status
                                                   : cli_misuse("'%s' is not above 0", text);
}

static rh_status parse_limit(const cli_option *option, const char *text, void *field)
{
    uint64_t count = 0;
    const rh_status status = cli_parse_unsigned(option, text, &count);
    *(size_t *)field = (size_t)count;
    return status != RH_OK || count > 0 ? status : cli_misuse("'%s' is not above 0", text);
}

#define OPTION(name) offsetof(cli_sampling, options.name)

const cli_option cli_sampling_options[] = {
    {"fanout", "[TYPE=]LIST", parse_fanout, 0,
     "edges drawn for each node, hop by hop; -1 takes all. Repeat it to give edge types their own"},
    {"seed-type", "TYPE", cli_parse_text, OPTION(seed_type),
     "the seeds' node type, or the links' edge type (default: the only one)"},
    {"attrs", "LIST", cli_parse_names, offsetof(cli_sampling, attr_names),
     "node and edge attributes that the batch carries"},
    {"draw", "independent|labor|ppr", cli_parse_choice, OPTION(draw),
     "each node draws on its own (the default), or nodes favour the same neighbours, for fewer "
     "rows; or take each seed's --fanout nodes of highest personalised PageRank"},
    {"ppr-alpha", "A", parse_positive, OPTION(ppr_alpha),
     "the chance that its walk stops at each node (default: 0.2)"},
    {"ppr-eps", "E", parse_positive, OPTION(ppr_eps),
     "its tolerance, for each edge of a node (default: 1e-4)"},
    {"direction", "in|out", cli_parse_choice, OPTION(direction),
     "follow the edges that end at a node (the default), or those that start there"},
    {"replace", NULL, cli_parse_switch, OPTION(replace), "draw with replacement"},
    {"disjoint", NULL, cli_parse_switch, OPTION(disjoint), "grow one tree for each seed"},
    {"subgraph", "directional|bidirectional|induced", cli_parse_choice, OPTION(subgraph),
     "the edges drawn (the default), those and their reverses, or all among the nodes"},
    {"weight-attr", "NAME", cli_parse_text, OPTION(weight_attr),
     "draw edges in proportion to this attribute"},
    {"mask-attr", "NAME", cli_parse_text, OPTION(mask_attr),
     "follow only edges where this attribute is true"},
    {"split", "NAME", cli_parse_text, OPTION(split), "follow only the edges of this link split"},
    {"sample-on", "compute|storage", cli_parse_choice, OPTION(sample_on),
     "the ranks that make a batch's structure (default: compute)"},
    {"max-batch", "SIZE", cli_parse_size, OPTION(max_batch_bytes),
     "fail if the batch is larger (default: no limit)"},
    {0},
};

const cli_option cli_time_options[] = {
    {"time-attr", "NAME", cli_parse_text, OPTION(time_attr),
     "follow only nodes or edges whose time is at most the seed's; implies --disjoint"},
    {"temporal", "uniform|last", cli_parse_choice, OPTION(temporal),
     "draw evenly among those (the default), or take the latest"},
    {"strict-time", NULL, cli_parse_switch, OPTION(strict_time), "leave out the seed's own time"},
    {"time-window", "T", parse_window, offsetof(cli_sampling, window),
     "leave out what is older than the seed by more than T, a number that may end in a unit: W, D, "
     "h, m, s, ms, us or ns"},
    {0},
};

const cli_option cli_link_options[] = {
    {"exclude-targets", NULL, cli_parse_switch, OPTION(exclude_targets),
     "keep the seed links and their reverses out of every hop"},
    {"reverse-type", "TYPE", cli_parse_text, OPTION(reverse_type),
     "the edge type that holds those reverses"},
    {"negatives", "none|binary|triplet", cli_parse_choice, OPTION(negatives),
     "add random pairs, or random targets for each source (default: none)"},
    {"negative-ratio", "R", cli_parse_real, OPTION(negative_ratio),
     "negatives for each link (default: 1)"},
    {"corrupt", "both|source|target|either", cli_parse_choice, OPTION(corrupt),
     "the ends of a binary negative that are drawn; the other is its link's (default: both)"},
    {"negative-weight-attr", "NAME", cli_parse_text, OPTION(negative_weight_attr),
     "draw negatives in proportion to this node attribute"},
    {"strict-negatives", NULL, cli_parse_switch, OPTION(strict_negatives),
     "let no negative be a stored edge"},
    {"relation-attr", "NAME", cli_parse_text, OPTION(relation_attr),
     "the attribute with each edge's relation, which exclusion and strict negatives respect"},
    {"inverse-offset", "N", cli_parse_natural, OPTION(inverse_offset),
     "relations r and r + N are each other's reverses (default: 0)"},
    {"positive-type", "TYPE", cli_parse_text, OPTION(positive_type),
     "make seed nodes anchors, labelled by their out-edges of this type"},
    {"negative-type", "TYPE", cli_parse_text, OPTION(negative_type),
     "the type of their stored negatives"},
    {"max-positives", "N", parse_limit, OPTION(max_positives),
     "the most for each anchor, chosen at random (default: all)"},
    {"max-negatives", "N", parse_limit, OPTION(max_negatives), "likewise for stored negatives"},
    {0},
};

void cli_sampling_init(cli_sampling *sampling)
{
    *sampling = (cli_sampling){0};
    rh_sampler_options_init(&sampling->options, sizeof sampling->options);
}

void cli_sampling_free(cli_sampling *sampling)
{
    for (size_t i = 0; i < sampling->options.type_fanout_count; i++) {
        free((void *)sampling->type_fanouts[i].edge_type);
        free((void *)sampling->type_fanouts[i].counts);
    }
    free(sampling->type_fanouts);
    free(sampling->attrs);
    cli_list_free(&sampling->fanout);
    cli_list_free(&sampling->window);
    cli_list_free(&sampling->attr_names);
}

bool cli_sampling_has_fanout(const cli_sampling *sampling)
{
    return sampling->fanout.items || sampling->type_fanouts;
}

static rh_status find_attr(rh_graph *graph, cli_sampling *sampling, size_t index)
{
    const char *name = sampling->attr_names.items[index];
    const rh_status status = rh_graph_find_attr(graph, name, &sampling->attrs[index]);
    for (size_t i = 0; i < index && status == RH_OK; i++)
        if (sampling->attrs[i] == sampling->attrs[index])
            return cli_misuse("--attrs names '%s' twice", name);
    return status;
}

rh_status cli_sampling_resolve(rh_graph *graph, cli_sampling *sampling)
{
    rh_sampler_options *options = &sampling->options;
    if (options->negative_ratio != 1 && options->negatives == RH_NEGATIVES_NONE)
        return cli_misuse("--negative-ratio needs --negatives");
    options->fanout = sampling->fanout.values;
    options->hops = sampling->fanout.count;
    options->type_fanouts = sampling->type_fanouts;
    options->time_window = cli_list_numbers(&sampling->window, &options->window_dtype);
    options->window_unit = sampling->window.unit;
    options->seed_kind = cli_kind_of(rh_graph_schema(graph), options->seed_type);
    options->attr_count = sampling->attr_names.count;
    options->attrs = sampling->attrs = calloc(options->attr_count + 1, sizeof *sampling->attrs);
    rh_status status = sampling->attrs ? RH_OK : cli_no_memory();
    for (size_t i = 0; i < options->attr_count && status == RH_OK; i++)
        status = find_attr(graph, sampling, i);
    return status;
}
