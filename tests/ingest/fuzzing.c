#include "ingest/fuzzing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ingest/input.h"

enum { MOST_ROWS = 1 << 14, MOST_ROW_BYTES = 1 << 10, MOST_EVENTS = 200 };

static void require(bool holds)
{
    if (!holds)
        abort();
}

static bool is_patient(void *user, const rh_partition_event *event)
{
    (void)event;
    return ++*(int *)user < MOST_EVENTS;
}

static rh_status check_ids(void *user, int64_t first, size_t count, void *rows)
{
    (void)first;
    for (size_t i = 0; user && i < count; i++)
        require(((int64_t *)rows)[i] >= 0 && ((int64_t *)rows)[i] < *(int64_t *)user);
    return RH_OK;
}

static void check_array(rh_i_array *array, int64_t rows, int64_t *id_limit)
{
    require(array && array->rows == rows);
    if (rows <= MOST_ROWS && array->row_bytes <= MOST_ROW_BYTES)
        rh_i_array_each(array, check_ids, id_limit);
}

static void check_type(const rh_i_input_graph *whole, rh_i_input_type *type)
{
    require(type->count >= 0);
    for (int i = 0; i < type->attrs.count; i++)
        check_array(type->attrs.items[i].array, type->count, NULL);
    for (int i = 0; i < type->sets.count; i++)
        check_array(type->sets.items[i].array, type->sets.items[i].array->rows, &type->count);
    if (type->keys)
        check_array(type->keys, type->count, NULL);
    if (type->map)
        check_array(type->map, type->count, NULL);
    if (type->source >= 0) {
        check_array(type->sources, type->count, &whole->types[RH_NODE][type->source]->count);
        check_array(type->targets, type->count, &whole->types[RH_NODE][type->target]->count);
    }
}

static rh_i_input *describe(const char *const *way, const char *path)
{
    rh_i_input *input = NULL;
    require(rh_i_input_create(&input) == RH_OK);
    for (; *way; way += 2) {
        const char *mark = way[1] ? strstr(way[1], "%s") : NULL;
        char value[128];
        if (mark)
            snprintf(value, sizeof value, "%.*s%s%s", (int)(mark - way[1]), way[1], path, mark + 2);
        require((**way ? rh_i_input_set(input, *way, mark ? value : way[1])
                       : rh_i_input_add_path(input, path)) == RH_OK);
    }
    return input;
}

void fuzz_file(const char *const *const *ways, size_t way_count, const uint8_t *data, size_t size)
{
    /* HDF5's parser is not ours. */
    if (size == 0 || memmem(data, size, "\x89HDF", 4))
        return;
    int file = memfd_create("fuzzed", 0);
    require(write(file, data, size - 1) == (ssize_t)size - 1);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);

    int events = 0;
    rh_i_task task = {
        .spill_folder = ".", .memory = 1 << 20, .callback = is_patient, .user = &events};
    rh_i_input *input = describe(ways[data[size - 1] % way_count], path);
    rh_i_input_graph whole = {0};
    rh_i_set_error("%s", "");
    rh_status status = rh_i_input_resolve(input, &task, &whole);
    rh_i_input_destroy(&input);
    require(status == RH_OK || *rh_last_error());
    for (int kind = RH_NODE; status == RH_OK && kind <= RH_EDGE; kind++)
        for (int t = 0; t < whole.type_count[kind]; t++)
            check_type(&whole, whole.types[kind][t]);
    rh_i_input_graph_free(&whole);
    close(file);
}
