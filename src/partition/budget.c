/* What a job needs of memory and disk, worked out before the long work starts. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "array/route.h"
#include "array/sorter.h"
#include "array/spill.h"
#include "partition/job.h"

enum {
    MIB = 1 << 20,
    BASE_MEMORY = 28 * MIB, /* The program, its libraries, and the blocks being read. */
    MPI_MEMORY = 20 * MIB,
    LEAST_SPARE = 1 * MIB,
    ROW_COPIES = 4,    /* Of a row too wide for a block. */
    PART_MEMORY = 512, /* A part's path, loads and counters. */
    MOST_OWN_ARRAYS = 6,
    ARRAY_DISK = 1024,
    PATH_SIZE = 4096
};

/* Bytes are summed as doubles here, since an absurd input must not overflow them. */
typedef struct needs {
    double widest_row;
    double arrays;   /* In each part. */
    double to_write; /* Memory, beyond the owners. */
    double output_disk;
} needs;

/* The number in a file, or infinity. */
static double read_limit(const char *folder, const char *name)
{
    char path[2 * PATH_SIZE];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    uint64_t limit = 0;
    bool found = file && fscanf(file, "%" SCNu64, &limit) == 1;
    if (file)
        fclose(file);
    return found ? (double)limit : INFINITY;
}

/* Batch systems and containers limit memory on a control group, or on one above it. */
static double group_limit(const char *root, const char *group, const char *name)
{
    char folder[PATH_SIZE];
    snprintf(folder, sizeof folder, "%s%.*s", root, (int)strcspn(group, "\n"), group);
    double limit = INFINITY;
    for (; strlen(folder) >= strlen(root); *strrchr(folder, '/') = '\0')
        limit = fmin(limit, read_limit(folder, name));
    return limit;
}

static double machine_memory(int processes)
{
    double memory = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    FILE *groups = fopen("/proc/self/cgroup", "re");
    for (char line[PATH_SIZE]; groups && fgets(line, sizeof line, groups);) {
        const char *group = strchr(line, '/');
        if (group && strncmp(line, "0::", 3) == 0)
            memory = fmin(memory, group_limit("/sys/fs/cgroup", group, "memory.max"));
        else if (group && strstr(line, ":memory:"))
            memory =
                fmin(memory, group_limit("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes"));
    }
    if (groups)
        fclose(groups);
    struct rlimit limit;
    return fmin(memory / processes,
                getrlimit(RLIMIT_AS, &limit) == 0 ? (double)limit.rlim_cur : INFINITY);
}

/* Ranks take the least of their limits, so that they decide alike. */
rh_status rh_i_job_limit_memory(rh_i_partition_job *job, int processes)
{
    const size_t given = job->options->memory;
    int64_t negated = -(int64_t)(given ? given : (size_t)(0.75 * machine_memory(processes)));
    rh_status status = rh_i_group_all_reduce(job->task.group, RH_OK, RH_I_MAX, &negated, 1);
    job->memory = (size_t)-negated;
    job->task.reserved =
        BASE_MEMORY + (job->task.group ? MPI_MEMORY + rh_i_route_memory(job->task.group) : 0);
    const size_t least = job->task.reserved + 2 * LEAST_SPARE;
    if (status == RH_OK && job->memory < least)
        return rh_i_fail(given ? RH_ERR_ARGUMENT : RH_ERR_LIMIT,
                         "--memory must be at least %zuM%s, not %zu bytes",
                         rh_i_divide_up(least, MIB), job->task.group ? " on each rank" : "",
                         job->memory);
    job->task.memory = job->memory - job->task.reserved;
    return status;
}

static double id_bytes(int64_t count)
{
    return (double)rh_i_id_size(rh_i_is_wide(count));
}

static double writers(const rh_i_partition_job *job)
{
    return fmin(rh_i_group_size(job->task.group), job->part_count);
}

static double key_memory(double text_bytes, double count)
{
    return text_bytes + count * RH_I_KEY_INDEX_BYTES;
}

/* A rank also numbers the targets that it holds, and copies their owners. */
static double target_memory(const rh_i_partition_job *job, double all, double held)
{
    if (rh_i_group_size(job->task.group) == 1)
        return held * sizeof(int64_t);
    return held * (sizeof(int64_t) + sizeof(rh_i_owner)) + all * (1 + sizeof(int64_t) / 256.0);
}

static rh_status add_node_needs(rh_i_partition_job *job, const rh_i_input_type *type, needs *sum)
{
    double count = (double)type->count;
    sum->output_disk += 2 * count * id_bytes(type->count);
    for (int i = 0; i < type->sets.count; i++)
        sum->output_disk += 2 * (double)type->sets.items[i].array->rows * id_bytes(type->count);
    if (!type->keys)
        return RH_OK;
    int64_t text_bytes = 0;
    rh_status status = rh_i_keys_measure(&job->progress, type->keys, &text_bytes);
    sum->to_write = fmax(sum->to_write, key_memory((double)text_bytes, count) / writers(job));
    sum->output_disk +=
        2 * (double)text_bytes + count * (2 * sizeof(int64_t) + id_bytes(type->count));
    return status;
}

static void add_edge_needs(const rh_i_partition_job *job, const rh_i_input_type *type, needs *sum)
{
    double offsets = (double)rh_i_job_type(job, type->target)->count * sizeof(int64_t);
    double ids = id_bytes(rh_i_job_type(job, type->source)->count) + 2 * id_bytes(type->count);
    double targets = (double)rh_i_job_type(job, type->target)->count;
    sum->to_write = fmax(sum->to_write, target_memory(job, targets, targets / writers(job)));
    sum->output_disk += offsets + (double)type->count * ids;
}

static rh_status sum_needs(rh_i_partition_job *job, needs *sum)
{
    rh_status status = rh_i_progress_start(&job->progress, "planning", 0);
    for (int index = 0; status == RH_OK && index < rh_i_job_type_count(job); index++) {
        const rh_i_input_type *type = rh_i_job_type(job, index);
        sum->arrays += MOST_OWN_ARRAYS + type->attrs.count + 2 * type->sets.count;
        for (int i = 0; i < type->attrs.count; i++) {
            double row_bytes = (double)type->attrs.items[i].array->row_bytes;
            sum->widest_row = fmax(sum->widest_row, row_bytes);
            sum->output_disk += (double)type->count * row_bytes;
        }
        if (index < job->input.type_count[RH_NODE])
            status = add_node_needs(job, type, sum);
        else
            add_edge_needs(job, type, sum);
    }
    sum->output_disk += sum->arrays * job->part_count * ARRAY_DISK;
    return status;
}

/* Where PT-Scotch cannot be used, rank 0 does as one process would with auto. */
static rh_status consider_scotch(rh_i_partition_job *job, double room)
{
    const bool is_wanted = job->method == RH_I_BY_PTSCOTCH;
    const bool is_offered = job->method == RH_I_BY_AUTO && rh_i_group_size(job->task.group) > 1;
    if (!(is_wanted || is_offered) || job->part_count == 1)
        return RH_OK;
    const char *obstacle = rh_i_scotch_obstacle(job);
    job->method = obstacle || rh_i_scotch_memory(job) > room ? RH_I_BY_AUTO : RH_I_BY_PTSCOTCH;
    if (obstacle)
        return rh_i_task_notice(&job->task, "%s, so rank 0 chooses the owners", obstacle);
    if (job->method == RH_I_BY_AUTO)
        return rh_i_task_notice(
            &job->task,
            "PT-Scotch could need --memory %.0fM, or more ranks, so rank 0 chooses the owners",
            ceil(((double)job->memory - room + rh_i_scotch_memory(job)) / MIB));
    return RH_OK;
}

static bool multilevel_fits(const rh_i_partition_job *job, double room)
{
    return !rh_i_multilevel_obstacle(job) &&
           rh_i_multilevel_memory(job) + rh_i_multilevel_least_spare(job) <= room &&
           rh_i_spill_expect(&job->task, (int64_t)rh_i_multilevel_disk(job), "multilevel") == RH_OK;
}

/* METIS, unless something stands in its way. room is the memory that it could have. */
static rh_status choose_method(rh_i_partition_job *job, double room)
{
    if (job->method == RH_I_BY_AUTO && job->part_count == 1)
        job->method = RH_I_BY_RANGE;
    if (job->method > RH_I_BY_MULTILEVEL || job->part_count == 1)
        return RH_OK;
    const bool wants_metis = job->method != RH_I_BY_MULTILEVEL;
    const char *obstacle = wants_metis ? rh_i_metis_obstacle(job) : rh_i_multilevel_obstacle(job);
    if (!obstacle && (!wants_metis || rh_i_metis_memory(job) <= room)) {
        job->method = wants_metis ? RH_I_BY_METIS : RH_I_BY_MULTILEVEL;
        return RH_OK;
    }
    int64_t is_short = !multilevel_fits(job, room); /* Ranks may see different free space. */
    const rh_status status = rh_i_group_all_reduce(job->task.group, RH_OK, RH_I_MAX, &is_short, 1);
    if (status != RH_OK)
        return status;
    job->method = is_short ? RH_I_BY_STREAM : RH_I_BY_MULTILEVEL;
    const char *name = rh_i_method_name(job->method);
    if (obstacle)
        return rh_i_task_notice(&job->task, "%s, so the method is %s", obstacle, name);
    return rh_i_task_notice(&job->task, "METIS could need --memory %.0fM, so the method is %s",
                            ceil(((double)job->memory - room + rh_i_metis_memory(job)) / MIB),
                            name);
}

/* Only one thing is sorted at a time. */
static double sorting_disk(rh_i_partition_job *job)
{
    const bool is_shared = rh_i_group_size(job->task.group) > 1;
    rh_i_sorting how = {.memory = job->spare_to_write / (is_shared ? 2 : 1)};
    double most = 0;
    for (int index = 0; index < job->input.type_count[RH_EDGE]; index++) {
        const rh_i_input_type *type = job->input.types[RH_EDGE][index];
        size_t widest = (size_t)id_bytes(type->count);
        for (int i = 0; i < type->attrs.count; i++)
            widest = rh_i_max(widest, type->attrs.items[i].array->row_bytes);
        const double held = ceil((double)type->count / writers(job));
        const double lists = is_shared ? 4 * held * id_bytes(type->count) - (double)how.memory : 0;
        most = fmax(most,
                    writers(job) * (rh_i_sorter_disk((int64_t)held, widest, how) + fmax(lists, 0)));
    }
    return most;
}

static rh_status check_disk(rh_i_partition_job *job, const needs *sum)
{
    double bytes = sum->output_disk + sorting_disk(job);
    if (rh_i_job_follows_edges(job))
        bytes = fmax(bytes, rh_i_sorter_disk(2 * job->edge_count,
                                             (size_t)id_bytes(rh_i_job_node_count(job)),
                                             (rh_i_sorting){.memory = job->spare_to_choose}));
    if (rh_i_job_follows_edges(job) && job->method == RH_I_BY_MULTILEVEL)
        bytes = fmax(bytes, rh_i_multilevel_disk(job));
    if (rh_i_job_follows_edges(job) && job->method == RH_I_BY_PTSCOTCH) /* Its list stays. */
        bytes = sum->output_disk + sorting_disk(job) +
                2 * (double)job->edge_count * id_bytes(rh_i_job_node_count(job));
    return rh_i_spill_expect(&job->task, (int64_t)fmin(bytes, 0x1p62), "the data set");
}

/* What every step holds. */
static double lasting_memory(const rh_i_partition_job *job, const needs *sum)
{
    double each_part = PART_MEMORY + (double)rh_i_writer_part_memory((size_t)sum->arrays);
    /* A rank may get a row from every other at once. */
    double copies = ROW_COPIES + 2 * (rh_i_group_size(job->task.group) - 1);
    return (double)job->task.reserved + copies * sum->widest_row + job->part_count * each_part +
           (double)rh_i_job_node_count(job) * sizeof(rh_i_owner);
}

rh_status rh_i_job_budget_revision(rh_i_partition_job *job, int arrays, double bytes,
                                   double widest_row)
{
    const double always =
        lasting_memory(job, &(needs){.widest_row = widest_row, .arrays = 2 * arrays});
    if (always + LEAST_SPARE > (double)job->memory)
        return rh_i_fail(RH_ERR_LIMIT, "the update needs --memory %.0fM, but the limit is %.0fM",
                         ceil((always + LEAST_SPARE) / MIB), floor((double)job->memory / MIB));
    job->spare_to_write = job->memory - (size_t)always;
    bytes +=
        (double)job->base.dataset->info.book_bytes + 2.0 * arrays * job->part_count * ARRAY_DISK;
    return rh_i_spill_expect(&job->task, (int64_t)fmin(bytes, 0x1p62), "the update");
}

rh_status rh_i_job_budget(rh_i_partition_job *job)
{
    needs sum = {0};
    rh_status status = sum_needs(job, &sum);
    double memory = (double)job->memory;
    double nodes = (double)rh_i_job_node_count(job);
    double always = lasting_memory(job, &sum);
    double to_choose = nodes * (RH_I_NEIGHBOURS_NODE_BYTES + (job->keeps_owners ? 1.0 / 8 : 0));
    if (status == RH_OK)
        status = consider_scotch(job, memory - always - to_choose - LEAST_SPARE);
    if (status == RH_OK)
        status = choose_method(job, memory - always - to_choose - LEAST_SPARE);
    if (status != RH_OK)
        return status;
    double least_spare = 0;
    if (!rh_i_job_follows_edges(job) && !rh_i_job_splits_parts(job)) {
        to_choose = 0;
    } else if (job->method == RH_I_BY_METIS) {
        to_choose += rh_i_metis_memory(job);
    } else if (job->method == RH_I_BY_PTSCOTCH) {
        to_choose += rh_i_scotch_memory(job);
    } else if (job->method == RH_I_BY_MULTILEVEL) {
        to_choose += rh_i_multilevel_memory(job);
        least_spare = rh_i_multilevel_least_spare(job);
    }
    double least = always + fmax(to_choose + least_spare, sum.to_write) + LEAST_SPARE;
    if (least > memory)
        return rh_i_fail(RH_ERR_LIMIT,
                         "cutting %.0f nodes into %d parts by %s needs --memory %.0fM, but the "
                         "limit is %.0fM",
                         nodes, job->part_count, rh_i_method_name(job->method), ceil(least / MIB),
                         floor(memory / MIB));
    job->spare_to_choose = (size_t)(memory - always - to_choose);
    job->spare_to_write = (size_t)(memory - always - sum.to_write);
    job->room_to_write = (size_t)(memory - always);
    return check_disk(job, &sum);
}

rh_status rh_i_job_budget_writing(rh_i_partition_job *job)
{
    if (rh_i_group_size(job->task.group) == 1)
        return RH_OK;
    double most = 0;
    for (int type = 0; type < job->schema->node_type_count; type++) {
        const rh_i_input_type *nodes = rh_i_job_type(job, type);
        const rh_i_key_sizes keys = rh_i_job_held_keys(job, type);
        const double held = (double)rh_i_job_held(job, type);
        for (int i = 0; i < job->input.type_count[RH_EDGE]; i++)
            if (job->input.types[RH_EDGE][i]->target == type)
                most = fmax(most, target_memory(job, (double)nodes->count, held));
        if (nodes->keys)
            most = fmax(most,
                        fmax(key_memory((double)keys.text_bytes, held),
                             key_memory((double)keys.index_text_bytes, (double)keys.index_count)));
    }
    const double spare = (double)job->room_to_write - most;
    if (spare < LEAST_SPARE)
        return rh_i_fail(RH_ERR_LIMIT,
                         "its parts are larger than their share, and writing them needs --memory "
                         "%.0fM, but the limit is %.0fM",
                         ceil(((double)job->memory - spare + LEAST_SPARE) / MIB),
                         floor((double)job->memory / MIB));
    job->spare_to_write = (size_t)spare;
    return RH_OK;
}
