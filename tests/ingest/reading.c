#include "ingest/reading.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/dtype.h"

rh_i_input_graph graph;
rh_i_buffer notices;
size_t memory_limit;

static rh_i_buffer shown;
static int descriptors_before;
static int home;

static int count_descriptors(void)
{
    int count = 0;
    for (int descriptor = 0; descriptor < 256; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

static void enter_folder(void)
{
    static int tests;
    const char *folder = test_path("test-%d", tests++);
    home = open(".", O_RDONLY);
    ck_assert(mkdir(folder, 0777) == 0 && chdir(folder) == 0);
    memory_limit = 64 << 20;
    descriptors_before = count_descriptors();
}

static void leave_folder(void)
{
    rh_i_input_graph_free(&graph);
    rh_i_buffer_free(&notices);
    rh_i_buffer_free(&shown);
    ck_assert_int_eq(count_descriptors(), descriptors_before);
    ck_assert(fchdir(home) == 0 && close(home) == 0);
}

void add_reading_fixture(TCase *tests)
{
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
}

void put_bytes(const char *name, const void *data, size_t size)
{
    for (const char *slash = name; (slash = strchr(slash + 1, '/'));) {
        char *folder = strndup(name, (size_t)(slash - name));
        mkdir(folder, 0777);
        free(folder);
    }
    unlink(name);
    gzFile file = gzopen(name, strstr(name, ".gz") ? "wb1" : "wbT");
    ck_assert_int_eq(gzwrite(file, data, (unsigned)size), (int)size);
    ck_assert_int_eq(gzclose(file), Z_OK);
}

void put_text(const char *name, const char *text)
{
    put_bytes(name, text, strlen(text));
}

static bool keep_notice(void *user, const rh_partition_event *event)
{
    (void)user;
    if (event->notice)
        say(&notices, "%s\n", event->notice);
    return true;
}

static bool takes_value(const char *name)
{
    const rh_partition_option *option = NULL;
    for (int i = 0; (option = rh_i_input_option_at(i)) && strcmp(option->name, name) != 0; i++)
        continue;
    return option && option->value;
}

static rh_status add_words(rh_i_input *input, const char *words)
{
    char *copy = strdup(words);
    char *rest = NULL;
    rh_status status = RH_OK;
    for (char *word = strtok_r(copy, " ", &rest); status == RH_OK && word;
         word = strtok_r(NULL, " ", &rest))
        status = strncmp(word, "--", 2) != 0
                     ? rh_i_input_add_path(input, word)
                     : rh_i_input_set(input, word + 2,
                                      takes_value(word + 2) ? strtok_r(NULL, " ", &rest) : NULL);
    free(copy);
    return status;
}

/* All of an array, in two reads, the later rows first. */
static rh_status load(rh_i_array *array, char **data)
{
    size_t half = (size_t)array->rows / 2;
    *data = rh_i_alloc((size_t)array->rows + 1, array->row_bytes);
    rh_status status = rh_i_array_read(array, (int64_t)half, (size_t)array->rows - half,
                                       *data + half * array->row_bytes);
    return status == RH_OK ? rh_i_array_read(array, 0, half, *data) : status;
}

/* Asserting for each value would take Check too long. */
static void show_value(const char *before, long double value)
{
    if (fabsl(value) < 1e19L && value == truncl(value))
        rh_i_buffer_print(&shown, "%s%.0Lf", before, value);
    else
        rh_i_buffer_print(&shown, "%s%.16g", before, (double)value);
}

static rh_status show_values(rh_i_array *array, char *const *class_names)
{
    char *data = NULL;
    size_t width = rh_i_array_width(array);
    rh_status status = load(array, &data);
    for (size_t i = 0; status == RH_OK && i < (size_t)array->rows * width; i++) {
        long double value = rh_i_dtype_value(array->dtype, data, i);
        show_value(i == 0 ? "" : i % width ? "," : " ", value);
        if (class_names && value >= 0)
            rh_i_buffer_print(&shown, "%s", class_names[(int)value]);
    }
    free(data);
    return status;
}

static rh_status show_keys(rh_i_array *keys)
{
    char *data = NULL;
    rh_status status = load(keys, &data);
    for (size_t i = 0; status == RH_OK && i < (size_t)keys->rows; i++)
        rh_i_buffer_print(&shown, "%s%.*s", i ? " " : " [", (int)keys->row_bytes,
                          data + i * keys->row_bytes);
    say(&shown, "%s]", keys->rows ? "" : " [");
    free(data);
    return status;
}

static rh_status show_edges(const rh_i_input_type *type)
{
    char *ends[2] = {NULL, NULL};
    ck_assert(type->sources->rows == type->count && type->targets->rows == type->count);
    rh_status status = load(type->sources, &ends[0]);
    if (status == RH_OK)
        status = load(type->targets, &ends[1]);
    for (int64_t i = 0; status == RH_OK && i < type->count; i++)
        rh_i_buffer_print(&shown, " %" PRId64 ">%" PRId64, ((int64_t *)ends[0])[i],
                          ((int64_t *)ends[1])[i]);
    free(ends[0]);
    free(ends[1]);
    return status;
}

static rh_status show_type(const rh_i_input_type *type)
{
    say(&shown, "%s%s", shown.size ? "; " : "", type->name);
    if (!type->sources)
        say(&shown, " %" PRId64, type->count);
    rh_status status = type->sources ? show_edges(type)
                       : type->keys  ? show_keys(type->keys)
                                     : RH_OK;
    for (int i = 0; status == RH_OK && i < type->attrs.count; i++) {
        const rh_i_named *attr = &type->attrs.items[i];
        ck_assert_int_eq(attr->array->rows, type->count);
        say(&shown, " %s:%s=", attr->name, rh_dtype_name(attr->array->dtype));
        status = show_values(attr->array, attr->class_names);
    }
    for (int i = 0; status == RH_OK && i < type->sets.count; i++) {
        say(&shown, " {%s ", type->sets.items[i].name);
        status = show_values(type->sets.items[i].array, NULL);
        say(&shown, "}");
    }
    if (status == RH_OK && type->map) {
        say(&shown, " map=");
        status = show_values(type->map, NULL);
    }
    return status;
}

rh_status read_more(rh_i_input *input, const char *words)
{
    rh_i_task task = {.spill_folder = ".", .memory = memory_limit, .callback = keep_notice};
    notices.size = shown.size = 0;
    say(&notices, "%s", "");
    rh_status status = add_words(input, words);
    if (status == RH_OK)
        status = rh_i_input_resolve(input, &task, &graph);
    rh_i_input_destroy(&input);
    for (int kind = RH_NODE; kind <= RH_EDGE; kind++)
        for (int t = 0; status == RH_OK && t < graph.type_count[kind]; t++)
            status = show_type(graph.types[kind][t]);
    return status;
}

rh_status read_graph(const char *words)
{
    rh_i_input *input = NULL;
    rh_i_input_graph_free(&graph);
    assert_ok(rh_i_input_create(&input));
    return read_more(input, words);
}

const char *show_graph(void)
{
    return shown.data;
}

void assert_notice(const char *text)
{
    ck_assert_msg(strstr(notices.data, text), "no notice says '%s' in:\n%.2000s", text,
                  notices.data);
}

void check_case(const reading_case *example)
{
    for (int i = 0; i < 3 && example->files[i]; i++)
        put_text((char[]){(char)('a' + i), 0}, example->files[i]);
    rh_status status = read_graph(example->words);
    const char *got = status == RH_OK ? show_graph() : rh_last_error();
    const char *wanted = example->result;
    ck_assert_msg(*wanted == '!' ? status != RH_OK && strstr(got, wanted + 1)
                                 : strcmp(got, wanted) == 0,
                  "%s on\n%.300s\ngave   %.1000s\nwanted %.1000s", example->words,
                  example->files[0] ? example->files[0] : "", got, wanted);
    bool warns = example->notice && *example->notice == '?';
    if (example->notice)
        assert_notice(example->notice + warns);
    ck_assert_msg(status != RH_OK || warns == (strstr(notices.data, "warning: ") != NULL),
                  "%s on\n%.300s\nsaid %.1000s", example->words,
                  example->files[0] ? example->files[0] : "", notices.data);
}
