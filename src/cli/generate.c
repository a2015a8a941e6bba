/* rankhop generate: a planted graph, written as a folder of .npy files. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/common/number.h"
#include "cli/common/options.h"
#include "cli/common/progress.h"
#include "cli/interrupt.h"
#include "cli/planted.h"
#include "util/npy_header.h"

enum { FILE_COUNT = 6, BLOCK_VALUES = 8192, EDGES_A_NODE = 10 };

typedef struct generation {
    planted_graph graph;
    const char *out;
    bool force;
    int folder; /* A descriptor of out. */
    cli_progress progress;
} generation;

typedef union block {
    int64_t integers[BLOCK_VALUES];
    float reals[BLOCK_VALUES];
} block;

typedef struct array_file {
    const char *name;
    enum { EDGE_ENDS, FEATURES, CLASSES, MEMBERS } content;
    int64_t rows;
    int64_t columns; /* Negative for a vector. */
    rh_id first;     /* The MEMBERS of a set follow this id; the nodes are shuffled already. */
} array_file;

static const cli_option options[] = {
    {"nodes", "N", cli_parse_count, offsetof(generation, graph.nodes),
     "how many nodes (default: 20000)"},
    {"edges", "E", cli_parse_count, offsetof(generation, graph.edges),
     "directed edges, which come in opposite pairs (default: 10 for each node)"},
    {"features", "F", cli_parse_positive, offsetof(generation, graph.features),
     "float32 values for each node (default: 64)"},
    {"classes", "C", cli_parse_positive, offsetof(generation, graph.classes),
     "how many labels (default: 8, or N if that is less)"},
    {"random-seed", "S", cli_parse_unsigned, offsetof(generation, graph.random_seed),
     "the same seed and sizes give the same files (default: 0)"},
    {"force", NULL, cli_parse_switch, offsetof(generation, force),
     "replace files of the same names in OUT"},
    {0},
};

static size_t value_bytes(const array_file *file)
{
    return file->content == FEATURES ? sizeof(float) : sizeof(int64_t);
}

static void draw_block(const planted_graph *graph, const array_file *file, int64_t first,
                       size_t count, block *values)
{
    const int64_t width = llabs(file->columns);
    int64_t row = first / width;
    int64_t column = first % width;
    for (size_t i = 0; i < count; i++) {
        switch (file->content) {
        case EDGE_ENDS: values->integers[i] = planted_edge_end(graph, column, (int)row); break;
        case FEATURES: values->reals[i] = planted_feature(graph, row, (int)column); break;
        case CLASSES: values->integers[i] = graph->class_of[row]; break;
        case MEMBERS: values->integers[i] = file->first + row; break;
        }
        if (++column == width) {
            column = 0;
            row++;
        }
    }
}

static bool write_header(const array_file *file, FILE *stream)
{
    char header[RH_I_NPY_HEADER_ROOM];
    const bool real = file->content == FEATURES;
    const size_t size = rh_i_npy_header(real ? 'f' : 'i', real ? sizeof(float) : sizeof(int64_t),
                                        file->rows, file->columns >= 0, &file->columns, header);
    return fwrite(header, 1, size, stream) == size;
}

static bool write_values(generation *run, const array_file *file, FILE *stream)
{
    char stage[40];
    snprintf(stage, sizeof stage, "writing %s", file->name);
    const int64_t total = file->rows * llabs(file->columns);
    block values;
    for (int64_t done = 0; done < total; done += BLOCK_VALUES) {
        const size_t count = (size_t)(total - done < BLOCK_VALUES ? total - done : BLOCK_VALUES);
        cli_progress_show(&run->progress, stage, done, total);
        draw_block(&run->graph, file, done, count, &values);
        if (cli_is_interrupted() || fwrite(&values, value_bytes(file), count, stream) != count)
            return false;
    }
    return true;
}

static cli_text partial_name(const array_file *file)
{
    cli_text name;
    snprintf(name.text, sizeof name.text, ".%s.partial", file->name);
    return name;
}

static rh_status cannot_write(const generation *run, const array_file *file)
{
    return cli_fail(RH_ERR_IO, "cannot write %s/%s: %s", run->out, file->name, strerror(errno));
}

static rh_status write_partial(generation *run, const array_file *file)
{
    const int descriptor = openat(run->folder, partial_name(file).text,
                                  O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, 0666);
    FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
    if (!stream)
        return cannot_write(run, file);
    const bool written = write_header(file, stream) && write_values(run, file, stream);
    const rh_status status = written ? RH_OK : cannot_write(run, file);
    return fclose(stream) == 0 || status != RH_OK ? status : cannot_write(run, file);
}

static rh_status check_room(const generation *run, const array_file *files)
{
    double bytes = 0;
    for (const array_file *file = files; file < files + FILE_COUNT; file++) {
        if (!run->force && faccessat(run->folder, file->name, F_OK, 0) == 0)
            return cli_fail(RH_ERR_EXISTS, "%s/%s exists; --force replaces it", run->out,
                            file->name);
        bytes += (double)file->rows * (double)llabs(file->columns) * (double)value_bytes(file);
    }
    struct statvfs disk;
    const bool known = fstatvfs(run->folder, &disk) == 0 && disk.f_blocks > 0;
    const double room = known ? (double)disk.f_bavail * (double)disk.f_frsize : 0x1p62;
    if (bytes > room)
        return cli_fail(RH_ERR_LIMIT, "the graph takes %s, but %s has room for %s",
                        cli_format_bytes(bytes).text, run->out, cli_format_bytes(room).text);
    return RH_OK;
}

/* No file gets its name until all are whole. */
static rh_status write_files(generation *run)
{
    const int64_t nodes = run->graph.nodes;
    const int64_t held_out = nodes / 5;
    const array_file files[FILE_COUNT] = {
        {"edge_index.npy", EDGE_ENDS, 2, run->graph.edges, 0},
        {"x.npy", FEATURES, nodes, run->graph.features, 0},
        {"y.npy", CLASSES, nodes, -1, 0},
        {"train_idx.npy", MEMBERS, nodes - 2 * held_out, -1, 0},
        {"val_idx.npy", MEMBERS, held_out, -1, nodes - 2 * held_out},
        {"test_idx.npy", MEMBERS, held_out, -1, nodes - held_out},
    };
    rh_status status = check_room(run, files);
    if (status == RH_OK)
        status = planted_prepare(&run->graph);
    for (int i = 0; i < FILE_COUNT && status == RH_OK; i++)
        status = write_partial(run, &files[i]);
    for (int i = 0; i < FILE_COUNT; i++) {
        const cli_text partial = partial_name(&files[i]);
        if (status == RH_OK && renameat(run->folder, partial.text, run->folder, files[i].name) != 0)
            status = cannot_write(run, &files[i]);
        unlinkat(run->folder, partial.text, 0);
    }
    cli_progress_clear(&run->progress);
    planted_free(&run->graph);
    return status;
}

/* A failure shows when the folder itself is made. */
static void make_parents(const char *path)
{
    for (size_t i = 1; i + 1 < strlen(path); i++) {
        char *parent = path[i] == '/' ? strndup(path, i) : NULL;
        if (parent)
            mkdir(parent, 0777);
        free(parent);
    }
}

static rh_status write_folder(generation *run)
{
    make_parents(run->out);
    const bool made = mkdir(run->out, 0777) == 0;
    run->folder = made || errno == EEXIST ? open(run->out, O_RDONLY | O_DIRECTORY) : -1;
    if (run->folder < 0)
        return cli_fail(RH_ERR_IO, "cannot make the folder %s: %s", run->out, strerror(errno));
    const rh_status status = write_files(run);
    close(run->folder);
    if (status != RH_OK && made)
        rmdir(run->out);
    return status;
}

static rh_status settle_sizes(planted_graph *graph)
{
    if (graph->nodes == 0)
        return cli_misuse("--nodes must be 1 or more");
    if (graph->classes > graph->nodes)
        return cli_misuse("%d classes need as many nodes", graph->classes);
    if (graph->classes == 0)
        graph->classes = graph->nodes < 8 ? (int)graph->nodes : 8;
    if (graph->edges < 0 && __builtin_mul_overflow(graph->nodes, EDGES_A_NODE, &graph->edges))
        graph->edges = INT64_MAX;
    return RH_OK;
}

int cli_generate(int argc, char **argv)
{
    generation run = {.graph = {.nodes = 20000, .edges = -1, .features = 64}};
    const cli_command command = {
        .name = "rankhop generate",
        .synopsis = "OUT [OPTION]...",
        .summary = "Write a random graph with classes to learn.\n\n"
                   "The folder OUT receives edge_index, x, y, and the sets train, val and test\n"
                   "(60, 20 and 20%), as .npy files for rankhop partition. Degrees follow a power\n"
                   "law, and three edges in four stay within a class.",
        .epilogue = "Example:\n  rankhop generate arrays --nodes 100000 --edges 2000000",
        .groups = {{"Options", options, &run}},
        .operands = &run.out,
    };
    rh_status status = cli_parse(&command, argc, argv);
    if (status == RH_OK)
        status = settle_sizes(&run.graph);
    cli_defer_interrupts();
    if (status == RH_OK)
        status = write_folder(&run);
    if (status == RH_OK)
        printf("%s: %s nodes, %s edges, %d features, %d classes\n", run.out,
               cli_format_count(run.graph.nodes).text, cli_format_count(run.graph.edges).text,
               run.graph.features, run.graph.classes);
    return cli_report_or_resignal(status);
}
