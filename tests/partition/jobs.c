#include "partition/jobs.h"

#include <dirent.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* Check records every assertion that passes, which is too slow for each value of a graph. */
#define expect(condition) ((condition) ? (void)0 : (void)fail_at(__LINE__, #condition))

char job_notices[4096];

static void fail_at(int line, const char *condition)
{
    ck_abort_msg("%s:%d: %s", __FILE__, line, condition);
}

rh_partition *job_of_path(const char *path)
{
    rh_partition *job = NULL;
    assert_ok(rh_partition_create(&job));
    assert_ok(rh_partition_add_path(job, path));
    return job;
}

rh_status set_options(rh_partition *job, const char *options)
{
    char *copy = strdup(options);
    char *rest = NULL;
    rh_status status = RH_OK;
    for (char *name = strtok_r(copy, " ", &rest); name && status == RH_OK;
         name = strtok_r(NULL, " ", &rest)) {
        char *value = strchr(name, '=');
        if (value)
            *value++ = '\0';
        status = rh_partition_set(job, name, value);
    }
    free(copy);
    return status;
}

bool keep_notice(void *user, const rh_partition_event *event)
{
    (void)user;
    size_t used = strlen(job_notices);
    expect(event->stage && event->done >= 0 && (event->total == 0 || event->done <= event->total));
    if (event->notice)
        snprintf(job_notices + used, sizeof job_notices - used, "%s\n", event->notice);
    return true;
}

rh_status run_job(rh_partition *job, const char *out, const char *options)
{
    job_notices[0] = '\0';
    rh_status status = set_options(job, options);
    if (status == RH_OK)
        status = rh_partition_run(job, out, keep_notice, NULL);
    rh_partition_destroy(&job);
    return status;
}

rh_status load_all(const char *path, unsigned flags, loaded *out)
{
    *out = (loaded){0};
    rh_status status = rh_dataset_open(path, &out->dataset);
    if (status != RH_OK)
        return status;
    out->schema = rh_dataset_schema(out->dataset);
    out->parts = calloc((size_t)out->schema->part_count, sizeof *out->parts);
    status = rh_i_dataset_load_books(out->dataset, flags);
    for (int part = 0; status == RH_OK && part < out->schema->part_count; part++)
        status = rh_i_dataset_load_part(out->dataset, part, flags, &out->parts[part]);
    return status;
}

void unload(loaded *data)
{
    for (int part = 0; data->parts && part < data->schema->part_count; part++)
        rh_i_part_destroy(&data->parts[part]);
    free(data->parts);
    rh_dataset_close(&data->dataset);
}

static rh_i_place place_of(const loaded *data, const rh_type_info *type, rh_id id)
{
    if (type->kind == RH_NODE)
        return rh_i_book_find(&data->dataset->books[type->index], id);
    int64_t slice = rh_i_directory_slice(data->schema, type->index);
    return rh_i_book_find(&data->parts[id / slice]->types[type->index].directory, id % slice);
}

static void compare_rows(const loaded *data, const rh_type_info *type, const plain_type *plain)
{
    for (int a = 0; a < type->attr_count; a++) {
        const rh_attr_info *attr = rh_schema_attr(data->schema, type->index, a);
        const plain_attr *wanted = plain_type_attr(plain, attr->name);
        expect(wanted && attr->dtype == wanted->dtype && attr->ndim + 1 == wanted->ndim);
        expect(memcmp(attr->shape, wanted->shape + 1, (size_t)attr->ndim * sizeof(int64_t)) == 0);
        for (rh_id id = 0; id < type->count; id++) {
            rh_i_place place = place_of(data, type, id);
            const char *rows = data->parts[place.part]->types[type->index].attrs[a];
            expect(memcmp(rows + (size_t)place.row * attr->row_bytes, plain_row(wanted, id),
                          attr->row_bytes) == 0);
        }
    }
    for (rh_id id = 0; id < type->count; id++) {
        rh_i_place place = place_of(data, type, id);
        expect(rh_i_ids_at(data->parts[place.part]->types[type->index].ids, (size_t)place.row) ==
               (uint64_t)id);
    }
}

static void compare_set(const loaded *data, const rh_type_info *type, const plain_set *wanted)
{
    int index = 0;
    while (strcmp(rh_schema_node_set(data->schema, type->index, index)->name, wanted->name) != 0)
        index++;
    size_t *seen = calloc((size_t)data->schema->part_count, sizeof *seen);
    expect(rh_schema_node_set(data->schema, type->index, index)->count == wanted->count);
    for (int64_t position = 0; position < wanted->count; position++) {
        int part = place_of(data, type, wanted->ids[position]).part;
        const rh_i_part_set *set = &data->parts[part]->types[type->index].sets[index];
        expect(seen[part] < (size_t)set->count);
        expect(rh_i_ids_at(set->positions, seen[part]) == (uint64_t)position);
        expect(rh_i_ids_at(set->ids, seen[part]++) == (uint64_t)wanted->ids[position]);
    }
    free(seen);
}

/* Returns the number of cut edges. */
static int64_t compare_edges(const loaded *data, const rh_type_info *type, const plain_type *plain)
{
    const rh_type_info *sources = rh_schema_type(data->schema, type->source);
    const rh_type_info *targets = rh_schema_type(data->schema, type->target);
    int64_t cut = 0;
    for (rh_id node = 0; node < targets->count; node++) {
        rh_i_place place = place_of(data, targets, node);
        const rh_i_part_type *edges = &data->parts[place.part]->types[type->index];
        size_t at = (size_t)edges->offsets[place.row];
        for (int64_t i = plain->offsets[node]; i < plain->offsets[node + 1]; i++, at++) {
            rh_id edge = plain->in_edges[i];
            expect(rh_i_ids_at(edges->ids, at) == (uint64_t)edge);
            expect(rh_i_ids_at(edges->sources, at) == (uint64_t)plain->sources[edge]);
            cut += place_of(data, sources, plain->sources[edge]).part != place.part;
        }
        expect(at == (size_t)edges->offsets[place.row + 1]);
    }
    return cut;
}

void assert_same_graph(const loaded *data, const plain_graph *graph)
{
    int64_t cut = 0;
    expect(data->schema->type_count == graph->type_count);
    for (int i = 0; i < graph->type_count; i++) {
        const plain_type *plain = &graph->types[i];
        const rh_type_info *type = NULL;
        assert_ok(rh_schema_find_type(data->schema, plain->kind, plain->name, &type));
        expect(type->count == plain->count && type->attr_count == plain->attr_count &&
               type->set_count == plain->set_count);
        compare_rows(data, type, plain);
        for (int set = 0; set < plain->set_count; set++)
            compare_set(data, type, &plain->sets[set]);
        if (type->kind == RH_EDGE)
            cut += compare_edges(data, type, plain);
    }
    ck_assert_int_eq(rh_dataset_describe(data->dataset)->cut_edges, cut);
}

void assert_holds(const char *path, const plain_graph *graph)
{
    for (unsigned flags = 0; flags <= RH_I_LOAD_MAPPED; flags++) {
        loaded data;
        assert_ok(load_all(path, flags, &data));
        assert_same_graph(&data, graph);
        if (flags == 0)
            assert_ok(rh_dataset_verify(data.dataset));
        unload(&data);
    }
}

int count_entries(const char *folder)
{
    DIR *listing = opendir(folder);
    ck_assert_msg(listing, "there is no folder %s", folder);
    int count = 0;
    while (readdir(listing))
        count++;
    closedir(listing);
    return count - 2;
}

bool limit_file_size(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = 1000;
    return setrlimit(RLIMIT_FSIZE, &limit) == 0;
}

void write_file(const char *path, const void *data, size_t size)
{
    FILE *file = fopen(path, "wb");
    expect(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}

char *read_file(const char *path, size_t *size)
{
    struct stat about;
    FILE *file = fopen(path, "rb");
    expect(file && fstat(fileno(file), &about) == 0);
    char *data = calloc((size_t)about.st_size + 1, 1);
    *size = fread(data, 1, (size_t)about.st_size, file);
    fclose(file);
    return data;
}

cut_summary summarize_cut(const char *path, int nodes, int seeds)
{
    ck_assert_int_le(nodes, MOST_SUMMARY_NODES);
    loaded data;
    assert_ok(load_all(path, RH_I_LOAD_MAPPED, &data));
    const double edges = (double)data.schema->types[1].info.count;
    const int parts = data.schema->part_count;
    cut_summary result = {.cut = (double)data.dataset->info.cut_edges / edges};
    memcpy(result.method, data.dataset->method, sizeof result.method);
    for (int part = 0; part < parts; part++) {
        const rh_part_info *info = rh_dataset_part(data.dataset, part);
        const double shares[] = {(double)info->counts[0] / nodes, (double)info->counts[1] / edges,
                                 (double)info->set_counts[0] / seeds};
        for (int kind = 0; kind < 3; kind++) {
            double distance = fabs(shares[kind] * parts - 1);
            result.spread[kind] = fmax(result.spread[kind], distance);
        }
    }
    for (rh_id node = 0; node < nodes; node++)
        result.owners[node] = rh_i_book_find(data.dataset->books, node).part;
    unload(&data);
    return result;
}
