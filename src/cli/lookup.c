/* rankhop lookup: one request for rows, by id or by key. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/commands.h"
#include "cli/common/job.h"
#include "cli/common/json.h"
#include "cli/common/list.h"
#include "cli/common/names.h"
#include "cli/common/number.h"
#include "cli/common/text.h"
#include "cli/lookup_graphs.h"

typedef struct lookup {
    const char *attr_name;
    const char *type_name;
    cli_list given_ids;
    cli_list given_keys;
    cli_list given_graphs;
    const char *keys_text, *encoding;
    enum { HEADER_YES, HEADER_NO, HEADER_UNSET } header;
    bool json;
    const rh_type_info *type;
    const rh_attr *attr; /* NULL where ids and keys are only translated. */
    size_t count;
    rh_id *ids;
    char **keys; /* NULL if the type has none. */
    char *rows;
} lookup;

static const cli_option options[] = {
    {"attr", "NAME", cli_parse_text, offsetof(lookup, attr_name),
     "a node or edge attribute; without it, ids and keys are only translated"},
    {"ids", "LIST", cli_parse_integers, offsetof(lookup, given_ids), "row numbers, from 0"},
    {"keys", "LIST", cli_parse_text, offsetof(lookup, keys_text),
     "the nodes' names in the input, in place of --ids"},
    {"graphs", "LIST", cli_parse_integers, offsetof(lookup, given_graphs),
     "in place of --ids, whole graphs by number, with their edges and with every attribute unless "
     "--attr names one"},
    {"header", "yes|no", cli_parse_choice, offsetof(lookup, header),
     "whether the first item of --keys @FILE is a heading"},
    {"encoding", "NAME", cli_parse_text, offsetof(lookup, encoding),
     "the encoding of --keys @FILE, by a name that iconv -l lists"},
    {"type", "TYPE", cli_parse_text, offsetof(lookup, type_name),
     "a node or edge type (default: the one that has the attribute)"},
    {"json", NULL, cli_parse_switch, offsetof(lookup, json),
     "print {\"ids\": [...], \"rows\": [...]}, with any keys and class names"},
    {0},
};

static rh_status find_attr(rh_graph *graph, lookup *request)
{
    rh_status status = RH_OK;
    if (!request->type)
        status = rh_graph_find_attr(graph, request->attr_name, &request->attr);
    else if (request->type->kind == RH_NODE)
        status = rh_graph_node_attr(graph, request->type_name, request->attr_name, &request->attr);
    else
        status = rh_graph_edge_attr(graph, request->type_name, request->attr_name, &request->attr);
    if (status == RH_OK)
        request->type = rh_attr_describe(request->attr)->type;
    return status;
}

static rh_status find_subject(rh_graph *graph, lookup *request)
{
    const rh_schema *schema = rh_graph_schema(graph);
    rh_status status = RH_OK;
    if (request->type_name || !request->attr_name)
        status = rh_schema_find_type(schema, cli_kind_of(schema, request->type_name),
                                     request->type_name, &request->type);
    if (status == RH_OK && request->attr_name)
        status = find_attr(graph, request);
    if (status != RH_OK || request->type->has_keys)
        return status;
    if (request->given_keys.items)
        return cli_fail(RH_ERR_NOT_FOUND, "the type '%s' has no keys; use --ids",
                        request->type->name);
    return request->attr ? RH_OK : cli_misuse("--attr NAME is needed");
}

/* Whether a text is a usual name for a column of keys, such as id, user_id or that of the type. */
static bool is_heading(const char *text, const char *type)
{
    static const char *const words[] = {"id",    "ids",  "key",   "keys",   "name",
                                        "names", "node", "nodes", "nodeid", "vertex"};
    const size_t size = strlen(text);
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (strcasecmp(text, words[i]) == 0)
            return true;
    return strcasecmp(text, type) == 0 ||
           (size > 3 &&
            (strcmp(text + size - 2, "Id") == 0 ||
             (strcasecmp(text + size - 2, "id") == 0 && strchr("_ .:", text[size - 3]))));
}

/* Collective. A heading is dropped unless it is a key too, which leaves two readings. */
static rh_status count_headings(rh_graph *graph, const lookup *request, size_t *count)
{
    const cli_list *keys = &request->given_keys;
    *count = request->header == HEADER_YES && keys->count > 0;
    if (request->header != HEADER_UNSET || *request->keys_text != '@' || keys->count < 2 ||
        !is_heading(keys->items[0], request->type->name))
        return RH_OK;
    rh_id id = 0;
    const rh_status status =
        rh_graph_keys_to_ids(graph, request->type->name, (const char *const *)keys->items, 1, &id);
    if (status != RH_OK && status != RH_ERR_NOT_FOUND)
        return status;
    *count = status != RH_OK;
    if (cli_is_speaker(graph))
        cli_notice(*count ? "%s: skipped the heading '%s'"
                          : "warning: %s: '%s' is read as a key, but may be a heading; pass "
                            "--header yes or no",
                   request->keys_text + 1, keys->items[0]);
    return RH_OK;
}

static rh_status translate_keys(rh_graph *graph, lookup *request)
{
    size_t skipped = 0;
    const rh_status status = count_headings(graph, request, &skipped);
    if (status != RH_OK)
        return status;
    request->count -= request->count > 0 ? skipped : 0;
    return rh_graph_keys_to_ids(graph, request->type->name,
                                (const char *const *)request->given_keys.items + skipped,
                                request->count, request->ids);
}

static rh_status translate(rh_graph *graph, lookup *request)
{
    const char *type = request->type->name;
    request->ids = calloc(request->count + 1, sizeof *request->ids);
    if (!request->ids)
        return cli_no_memory();
    rh_status status = RH_OK;
    if (request->given_keys.items)
        status = translate_keys(graph, request);
    else
        memcpy(request->ids, request->given_ids.values, request->count * sizeof *request->ids);
    if (status == RH_OK && request->type->has_keys)
        status = rh_graph_ids_to_keys(graph, type, request->ids, request->count, &request->keys);
    return status;
}

static rh_status fetch_rows(lookup *request)
{
    request->rows = calloc(request->count + 1, rh_attr_describe(request->attr)->row_bytes + 1);
    if (!request->rows)
        return cli_no_memory();
    return rh_lookup(request->attr, request->ids, request->count, request->rows);
}

/* NULL unless the element is the number of a named class. */
static const char *class_name(const rh_attr_info *attr, const void *element)
{
    int64_t number = -1;
    if (attr->class_count > 0)
        rh_dtype_convert(attr->dtype, element, 1, RH_INT64, &number);
    return number >= 0 && number < attr->class_count ? attr->class_names[number] : NULL;
}

static void print_row(const rh_attr_info *attr, const char *row)
{
    for (size_t at = 0; at < attr->row_bytes; at += rh_dtype_size(attr->dtype)) {
        printf("%c%s", at == 0 ? '\t' : ' ', cli_format_element(attr->dtype, row + at).text);
        if (class_name(attr, row + at)) {
            putchar('\t');
            cli_print_text(class_name(attr, row + at));
        }
    }
}

static void print_lines(const lookup *request)
{
    const rh_attr_info *attr = request->attr ? rh_attr_describe(request->attr) : NULL;
    for (size_t i = 0; i < request->count; i++) {
        printf("%" PRId64, request->ids[i]);
        if (request->keys) {
            putchar('\t');
            cli_print_text(request->keys[i]);
        }
        if (attr)
            print_row(attr, request->rows + i * attr->row_bytes);
        putchar('\n');
    }
}

static void write_json(const lookup *request)
{
    const int64_t count = (int64_t)request->count;
    cli_json json = {0};
    cli_json_open(&json, NULL, '{');
    cli_json_integers(&json, "ids", request->ids, count);
    if (request->type->has_keys)
        cli_json_strings(&json, "keys", (const char *const *)request->keys, count);
    if (request->attr) {
        const rh_attr_info *attr = rh_attr_describe(request->attr);
        cli_json_rows(&json, "rows", attr, request->rows, count);
        if (attr->class_count > 0)
            cli_json_strings(&json, "class_names", attr->class_names, attr->class_count);
    }
    cli_json_close(&json, '}');
}

/* The ranks that do not print ask for nothing. */
static rh_status look_up(rh_graph *graph, void *user)
{
    lookup *request = user;
    const bool speaks = cli_is_speaker(graph);
    request->count = speaks ? request->given_ids.count + request->given_keys.count : 0;
    rh_status status = find_subject(graph, request);
    if (status == RH_OK)
        status = translate(graph, request);
    if (status == RH_OK && request->attr)
        status = fetch_rows(request);
    if (status == RH_OK && speaks)
        (request->json ? write_json : print_lines)(request);
    return status;
}

static rh_status look_up_graphs(rh_graph *graph, void *user)
{
    lookup *request = user;
    rh_status status = RH_OK;
    if (request->type_name)
        status =
            request->attr_name ? find_subject(graph, request) : cli_misuse("--type needs --attr");
    else if (request->attr_name)
        status = find_attr(graph, request);
    return status == RH_OK ? cli_lookup_graphs(graph, request->attr, request->given_graphs.values,
                                               request->given_graphs.count, request->json)
                           : status;
}

/* The keys are read once all options are known. */
static rh_status read_keys(lookup *request)
{
    const char *text = request->keys_text;
    if ((request->encoding || request->header != HEADER_UNSET) && (!text || *text != '@'))
        return cli_misuse("--header and --encoding are for --keys @FILE");
    const rh_status status =
        text ? cli_read_names(text, request->encoding, &request->given_keys) : RH_OK;
    if (status != RH_OK)
        cli_keep(cli_exit_status(status), "--keys: %s", cli_message());
    return status;
}

int cli_lookup(int argc, char **argv)
{
    lookup request = {.header = HEADER_UNSET};
    cli_job job;
    cli_job_init(&job);
    const cli_command command = {
        .name = "rankhop lookup",
        .synopsis = "DIR --attr NAME --ids LIST [OPTION]...",
        .summary = "Print the rows of some nodes or edges.\n\n"
                   "Each line holds an id, its key if it has one, and its row, with tabs between.\n"
                   "It runs alone or under mpirun. " CLI_LIST_HELP,
        .epilogue = "Example:\n  mpirun -n 2 rankhop lookup graph --attr x --ids 7,0,7 --json",
        .groups = {{"Request", options, &request}, CLI_JOB_GROUPS(&job)},
        .operands = &job.path,
    };
    rh_status status = cli_parse(&command, argc, argv);
    if (status == RH_OK)
        status = read_keys(&request);
    const bool whole = request.given_graphs.items != NULL;
    if (status == RH_OK && whole && (request.given_ids.items || request.given_keys.items))
        status = cli_misuse("--graphs cannot be combined with --ids or --keys");
    if (status == RH_OK && !whole && !request.given_ids.items == !request.given_keys.items)
        status = cli_misuse("either --ids LIST or --keys LIST is needed");
    const int exit_status = cli_job_run(&job, status, whole ? look_up_graphs : look_up, &request);
    cli_list_free(&request.given_graphs);
    cli_list_free(&request.given_ids);
    cli_list_free(&request.given_keys);
    free(request.ids);
    rh_free(request.keys);
    free(request.rows);
    return exit_status;
}
