/* The public partitioning job: its options, and the order of its steps. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "format/dataset.h"
#include "ingest/input.h"
#include "partition/job.h"
#include "partition/library.h"
#include "partition/ranks.h"
#include "partition/revise.h"
#include "util/launcher.h"
#include "util/size.h"
#include "world/coll/shared_output.h"

struct rh_partition {
    rh_i_partition_options options;
    rh_i_input *input;
    char *dataset;      /* The path of one that is input, or NULL. */
    rh_i_buffer given;  /* A line for each option and input, for ranks to compare. */
    rh_i_buffer arrays; /* Likewise, a given_array for each from memory. */
};

typedef struct given_array {
    char name[64];
    rh_i_bytes bytes;
} given_array;

typedef enum own_option {
    PARTS,
    METHOD,
    BALANCE,
    RANDOM_SEED,
    MEMORY,
    FORCE,
    KEEP_OWNERS,
    REWRITE,
    ANY_RANK
} own_option;

static const rh_partition_option own_options[] = {
    [PARTS] = {"parts", "K", "the number of parts, from 1 to 65536"},
    [METHOD] = {"method", "auto|ptscotch|metis|multilevel|stream|random|range",
                "how to choose each node's part; auto is the first of the next four that fits, and "
                "ptscotch needs --parallel"},
    [BALANCE] = {"balance", "SET",
                 "the node set to spread evenly over the parts, or none (default: train)"},
    [RANDOM_SEED] = {"random-seed", "S", "the same seed gives the same parts (default: 0)"},
    [MEMORY] = {"memory", "SIZE",
                "the most memory to use, such as 512M (default: three quarters of all)"},
    [FORCE] = {"force", NULL, "replace the data set that is at the output's path"},
    [KEEP_OWNERS] = {"keep-owners", NULL,
                     "keep the owners of the data set that is input; with fewer or more --parts, "
                     "merge or split its parts"},
    [REWRITE] = {"rewrite", NULL,
                 "write every part anew, which frees what was replaced or dropped"},
    [ANY_RANK] = {"any-rank", NULL,
                  "update though this is not the launcher's rank 0, as no other rank does"},
};

rh_status rh_partition_create(rh_partition **out)
{
    if (!out)
        return rh_i_fail(RH_ERR_ARGUMENT, "creating a partitioning job needs a result");
    *out = rh_i_alloc(1, sizeof **out);
    rh_status status = *out ? rh_i_input_create(&(*out)->input) : RH_ERR_NOMEM;
    if (status != RH_OK)
        rh_partition_destroy(out);
    return status;
}

void rh_partition_destroy(rh_partition **job)
{
    if (!job || !*job)
        return;
    rh_i_input_destroy(&(*job)->input);
    free((*job)->options.balance);
    free((*job)->dataset);
    rh_i_buffer_free(&(*job)->given);
    rh_i_buffer_free(&(*job)->arrays);
    free(*job);
    *job = NULL;
}

const rh_partition_option *rh_partition_option_at(int index)
{
    if (index < 0)
        return NULL;
    return index < REWRITE ? &own_options[index] : rh_i_input_option_at(index - REWRITE);
}

const rh_partition_option *rh_partition_update_option_at(int index)
{
    static const own_option taken[] = {BALANCE, RANDOM_SEED, MEMORY, REWRITE, ANY_RANK};
    const int own = (int)RH_I_COUNT_OF(taken);
    if (index < 0)
        return NULL;
    return index < own ? &own_options[taken[index]] : rh_i_input_update_option_at(index - own);
}

static bool parse_number(const char *text, uint64_t *number)
{
    char *end = NULL;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && errno == 0 && !*end;
}

static bool parse_size(const char *text, size_t *size)
{
    size_t bytes = 0;
    if (!rh_i_parse_size(text, &bytes) || bytes < 1 || bytes > UINT64_C(1) << 62)
        return false;
    *size = bytes;
    return true;
}

static bool parse_method(const char *text, rh_i_method *out)
{
    for (rh_i_method method = RH_I_BY_AUTO; method < RH_I_BY_MAP; method++) {
        if (strcmp(text, rh_i_method_name(method)) == 0) {
            *out = method;
            return true;
        }
    }
    return false;
}

static rh_status replace_text(char **text, const char *value)
{
    char *copy = rh_i_copy_text(value);
    if (!copy)
        return RH_ERR_NOMEM;
    free(*text);
    *text = copy;
    return RH_OK;
}

static rh_status refuse(own_option option, const char *value, const char *wanted)
{
    return rh_i_fail(RH_ERR_ARGUMENT, "--%s takes %s, not '%.200s'", own_options[option].name,
                     wanted, value);
}

static rh_status set_own(rh_i_partition_options *options, own_option option, const char *value)
{
    uint64_t number = 0;
    switch (option) {
    case PARTS:
        if (!parse_number(value, &number) || number < 1 || number > RH_I_MAX_PARTS)
            return refuse(option, value, "a number from 1 to 65536");
        options->part_count = (int)number;
        return RH_OK;
    case METHOD:
        return parse_method(value, &options->method)
                   ? RH_OK
                   : refuse(option, value, own_options[option].value);
    case BALANCE: return replace_text(&options->balance, value);
    case RANDOM_SEED:
        if (!parse_number(value, &number))
            return refuse(option, value, "a whole number from 0 to 2^64 - 1");
        options->random_seed = number;
        return RH_OK;
    case MEMORY:
        return parse_size(value, &options->memory) ? RH_OK
                                                   : refuse(option, value, "a size such as 512M");
    case KEEP_OWNERS: options->keep_owners = true; return RH_OK;
    case REWRITE: options->rewrite = true; return RH_OK;
    case ANY_RANK: options->any_rank = true; return RH_OK;
    default: options->force = true; return RH_OK;
    }
}

static rh_status no_job(void)
{
    return rh_i_fail(RH_ERR_ARGUMENT, "the partitioning job, or a name or path for it, is NULL");
}

static rh_status record(rh_partition *job, rh_status status, const char *name, const char *value)
{
    return status == RH_OK ? rh_i_buffer_print(&job->given, "%s: %s\n", name, value ? value : "")
                           : status;
}

/* The caller may still fill the array, so it is not read yet. */
static rh_status record_array(rh_partition *job, rh_status status, const char *name, rh_dtype dtype,
                              int ndim, const int64_t *shape, const void *data)
{
    if (status != RH_OK)
        return status;
    given_array array = {.bytes = {data, rh_dtype_size(dtype)}};
    for (int i = 0; i < ndim; i++)
        array.bytes.size *= (size_t)shape[i];
    snprintf(array.name, sizeof array.name, "%s", name);
    return rh_i_buffer_append(&job->arrays, &array, sizeof array);
}

static rh_status set_option(rh_partition *job, const char *option, const char *value)
{
    for (own_option own = PARTS; own <= ANY_RANK; own++) {
        if (strcmp(option, own_options[own].name) != 0)
            continue;
        if (!value != !own_options[own].value)
            return rh_i_fail(RH_ERR_ARGUMENT, "--%s %s value", option,
                             value ? "takes no" : "needs a");
        return set_own(&job->options, own, value);
    }
    return rh_i_input_set(job->input, option, value);
}

rh_status rh_partition_set(rh_partition *job, const char *option, const char *value)
{
    return job && option ? record(job, set_option(job, option, value), option, value) : no_job();
}

static rh_status add_path(rh_partition *job, const char *path)
{
    if (!rh_i_is_dataset(path))
        return rh_i_input_add_path(job->input, path);
    if (job->dataset)
        return rh_i_fail(RH_ERR_ARGUMENT, "only one data set can be input, not both %s and %s",
                         job->dataset, path);
    return replace_text(&job->dataset, path);
}

rh_status rh_partition_add_path(rh_partition *job, const char *path)
{
    return job && path ? record(job, add_path(job, path), "input", path) : no_job();
}

rh_status rh_partition_add_array(rh_partition *job, const char *name, rh_dtype dtype, int ndim,
                                 const int64_t *shape, const void *data)
{
    if (!job || !name)
        return no_job();
    rh_status status = rh_i_input_add_array(job->input, name, dtype, ndim, shape, data);
    return record_array(job, status, name, dtype, ndim, shape, data);
}

rh_status rh_partition_add_times(rh_partition *job, const char *name, rh_time_unit unit, int ndim,
                                 const int64_t *shape, const int64_t *times)
{
    if (!job || !name)
        return no_job();
    rh_status status = rh_i_input_add_times(job->input, name, unit, ndim, shape, times);
    return record_array(job, status, name, RH_INT64, ndim, shape, times);
}

rh_status rh_partition_add_table(rh_partition *job, const char *name,
                                 struct ArrowArrayStream *stream)
{
    return job && name ? rh_i_input_add_table(job->input, name, stream) : no_job();
}

rh_status rh_partition_set_opener(rh_partition *job, rh_partition_open_fn open_table, void *user)
{
    if (!job)
        return no_job();
    rh_i_input_set_opener(job->input, open_table, user);
    return RH_OK;
}

rh_status rh_partition_add_map(rh_partition *job, const char *type, const int64_t *parts,
                               size_t count)
{
    if (!job)
        return no_job();
    rh_status status = rh_i_input_add_map(job->input, type, parts, count);
    return record_array(job, status, "map", RH_INT64, 1, &(int64_t){(int64_t)count}, parts);
}

/* Before the input is read, which may take hours, and for a pipe cannot be done again. */
static rh_status check_options(const rh_partition *job, bool is_parallel)
{
    const rh_i_partition_options *options = &job->options;
    bool has_map = rh_i_input_has_map(job->input);
    const char *other = options->rewrite    ? "rewrite"
                        : options->any_rank ? "any-rank"
                                            : rh_i_input_update_option_given(job->input);
    if (other)
        return rh_i_fail(RH_ERR_ARGUMENT, "--%s is an option of an update, not of partitioning",
                         other);
    if (options->keep_owners && (has_map || !job->dataset))
        return rh_i_fail(RH_ERR_ARGUMENT, "--keep-owners needs a data set as input, and no --map");
    if (has_map && options->method != RH_I_BY_AUTO)
        return rh_i_fail(RH_ERR_ARGUMENT, "give --map or --method %s, not both",
                         rh_i_method_name(options->method));
    if (!has_map && !options->keep_owners && options->part_count == 0)
        return rh_i_fail(RH_ERR_ARGUMENT, "give the number of parts with --parts");
    if ((options->method == RH_I_BY_METIS || options->method == RH_I_BY_MULTILEVEL) &&
        !rh_i_has_metis())
        return rh_i_fail(RH_ERR_UNSUPPORTED, "this build has no METIS; use --method stream");
    if (options->method == RH_I_BY_PTSCOTCH && !rh_i_has_scotch())
        return rh_i_fail(RH_ERR_UNSUPPORTED, "this build has no PT-Scotch; leave out --method");
    if (options->method == RH_I_BY_PTSCOTCH && !is_parallel)
        return rh_i_fail(RH_ERR_ARGUMENT, "--method ptscotch needs --parallel");
    if (options->method == RH_I_BY_PTSCOTCH && options->keep_owners)
        return rh_i_fail(RH_ERR_ARGUMENT, "--keep-owners cannot split parts by --method ptscotch");
    return RH_OK;
}

/* Rank 0 says nothing, since it may rightly be the only one to partition. */
static rh_status report_repeat(const rh_i_task *task, const char *out)
{
    if (rh_i_launched_ranks() <= 1 || rh_i_launched_rank() == 0)
        return RH_OK;
    return rh_i_task_notice(task,
                            "this is rank %ld of %ld, but partitioning is the work of one process: "
                            "each rank that writes %s repeats the whole job, and makes a copy of "
                            "its own; run it without mpirun, or on rank 0 before a barrier, or "
                            "give all ranks --parallel",
                            rh_i_launched_rank(), rh_i_launched_ranks(), out);
}

static rh_status reopen(rh_i_partition_job *run, const char *path)
{
    rh_status status = rh_dataset_open(path, &run->base.dataset);
    if (status == RH_OK)
        status = rh_i_base_describe(&run->base, &run->task, &run->input);
    if (status == RH_OK)
        status = rh_i_base_copy(&run->base, &run->input);
    rh_i_base_unmap(&run->base);
    return status;
}

/* The steps that follow the budget. */
static rh_status choose_and_write(rh_i_partition_job *run, const rh_i_output *output)
{
    rh_i_return_freed_memory();
    rh_status status = rh_i_job_choose_owners(run);
    if (status == RH_OK)
        status = rh_i_job_split_parts(run);
    if (status == RH_OK)
        status = rh_i_job_make_schema(run);
    if (status == RH_OK)
        status = rh_i_job_budget_writing(run);
    rh_i_return_freed_memory();
    return status == RH_OK ? rh_i_job_write_files(run, output) : status;
}

static rh_status run_steps(const rh_partition *job, rh_i_partition_job *run,
                           const rh_i_output *output)
{
    rh_status status = job->dataset ? reopen(run, job->dataset) : RH_OK;
    if (status == RH_OK)
        status = rh_i_input_resolve(job->input, &run->task, &run->input);
    if (status == RH_OK)
        status = rh_i_job_count_nodes(run);
    if (status == RH_OK)
        status = rh_i_job_budget(run);
    if (status == RH_OK)
        status = choose_and_write(run, output);
    rh_i_job_free(run);
    return status;
}

static rh_status pass_notice(const void *task, const char *text)
{
    return rh_i_task_notice(task, "%s", text);
}

static rh_i_output_options output_options(const rh_i_partition_job *run)
{
    return (rh_i_output_options){&rh_i_dataset_folder, run->options->force, "--force", pass_notice,
                                 &run->task};
}

rh_status rh_partition_run(rh_partition *job, const char *out, rh_partition_fn callback, void *user)
{
    if (!job || !out)
        return no_job();
    rh_i_partition_job run = {.options = &job->options,
                              .task = {.callback = callback, .user = user}};
    run.progress.task = &run.task;
    rh_status status = rh_i_job_limit_memory(&run, 1);
    if (status == RH_OK)
        status = check_options(job, false);
    if (status == RH_OK)
        status = report_repeat(&run.task, out);
    if (status != RH_OK)
        return status;
    const rh_i_output_options writing = output_options(&run);
    rh_i_output output;
    status = rh_i_output_begin(out, &writing, &output);
    run.task.spill_folder = output.partial;
    if (status == RH_OK)
        status = run_steps(job, &run, &output);
    return rh_i_output_end(&output, status);
}

/* Some pages are enough to tell a rank's own slice from the whole array, and a mapped one is not
 * read through. */
static uint64_t sample_digest(rh_i_bytes array)
{
    enum { SAMPLES = 64, SAMPLE_BYTES = 4096 };
    uint64_t digest = array.size;
    for (size_t at = 0; at < array.size; at += rh_i_max(array.size / SAMPLES, SAMPLE_BYTES))
        digest = rh_i_hash(digest, array.data + at, rh_i_min(SAMPLE_BYTES, array.size - at));
    return digest;
}

static rh_status compare_jobs(rh_i_channel *channel, rh_status status, const rh_partition *job)
{
    const given_array *arrays = (const given_array *)job->arrays.data;
    rh_i_buffer lines = {0};
    if (status == RH_OK)
        status = rh_i_buffer_print(&lines, "%s", job->given.data ? job->given.data : "");
    for (size_t i = 0; status == RH_OK && i < job->arrays.size / sizeof *arrays; i++)
        status = rh_i_buffer_print(&lines, "%s: a whole array, with the digest %016" PRIx64 "\n",
                                   arrays[i].name, sample_digest(arrays[i].bytes));
    status = rh_i_agree_on(channel, RH_I_PARTITION_SIGNATURE.call, lines.data, status);
    rh_i_buffer_free(&lines);
    return status;
}

rh_status rh_partition_run_parallel(rh_partition *job, rh_world *world, const char *out,
                                    rh_partition_fn callback, void *user)
{
    RH_I_LOCK_CALL(world);
    rh_status status = rh_i_world_check(world);
    if (status != RH_OK)
        return status;
    const rh_i_signature signature = RH_I_PARTITION_SIGNATURE;
    rh_i_channel *channel = rh_i_world_channel(world);
    if (!job || !out)
        return rh_i_agree(channel, signature, no_job());
    rh_i_group group = rh_i_group_of_world(world);
    rh_i_partition_job run = {.options = &job->options,
                              .world = world,
                              .task = {.callback = callback, .user = user, .group = &group}};
    run.progress.task = &run.task;
    status = compare_jobs(channel, check_options(job, true), job);
    if (status == RH_OK)
        status = rh_i_job_limit_memory(&run, rh_world_describe(world)->local_size);
    if (status != RH_OK)
        return status;
    const rh_i_output_options writing = output_options(&run);
    rh_i_output output;
    status = rh_i_shared_output_begin(channel, signature, status, out, &writing, &output);
    run.task.spill_folder = output.partial;
    if (status == RH_OK)
        status = rh_i_group_agree(&group, run_steps(job, &run, &output));
    return rh_i_shared_output_end(channel, signature, status, &output);
}

static rh_status check_update_options(const rh_partition *job)
{
    const rh_i_partition_options *options = &job->options;
    const char *other = options->part_count > 0           ? "parts"
                        : options->method != RH_I_BY_AUTO ? "method"
                        : options->force                  ? "force"
                        : options->keep_owners            ? "keep-owners"
                                                          : NULL;
    if (other)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "an update keeps the parts and their nodes, so it takes no --%s", other);
    if (job->dataset)
        return rh_i_fail(RH_ERR_ARGUMENT, "the data set %s cannot be the input of an update",
                         job->dataset);
    /* Each rank would add the same edges again. */
    if (rh_i_launched_ranks() > 1 && rh_i_launched_rank() != 0 && !options->any_rank)
        return rh_i_fail(RH_ERR_STATE,
                         "this is rank %ld of %ld, but an update is the work of one process; run "
                         "it without mpirun, or on rank 0 before a barrier, or give --any-rank if "
                         "no other rank runs it",
                         rh_i_launched_rank(), rh_i_launched_ranks());
    return RH_OK;
}

static rh_status update_steps(const rh_partition *job, rh_i_partition_job *run,
                              const rh_i_output *output, bool *has_changes)
{
    rh_status status = rh_i_base_describe(&run->base, &run->task, &run->input);
    if (status == RH_OK)
        status = rh_i_input_update(job->input, &run->task, &run->input);
    if (status == RH_OK)
        status = rh_i_job_count_nodes(run);
    if (status == RH_OK && !job->options.rewrite && rh_i_job_can_revise(run))
        status = rh_i_revision_prepare(run, has_changes);
    else if (status == RH_OK && (status = rh_i_base_copy(&run->base, &run->input)) == RH_OK)
        status = rh_i_job_budget(run);
    if (status != RH_OK)
        return status;
    return *has_changes ? choose_and_write(run, output)
                        : rh_i_task_notice(&run->task, "nothing changes, so %s stays as it is",
                                           output->path);
}

rh_status rh_partition_update(rh_partition *job, const char *path, rh_partition_fn callback,
                              void *user)
{
    if (!job || !path)
        return no_job();
    rh_i_partition_options options = job->options;
    options.keep_owners = true;
    rh_i_partition_job run = {.options = &options, .task = {.callback = callback, .user = user}};
    run.progress.task = &run.task;
    rh_status status = rh_i_job_limit_memory(&run, 1);
    if (status == RH_OK)
        status = check_update_options(job);
    if (status == RH_OK)
        status = rh_dataset_open(path, &run.base.dataset);
    if (status != RH_OK)
        return status;
    char id[RH_I_LABEL_SIZE];
    memcpy(id, run.base.dataset->id, sizeof id);
    const rh_i_output_options writing = {&rh_i_dataset_folder, true, NULL, pass_notice, &run.task};
    rh_i_output output;
    bool has_changes = true;
    status = rh_i_output_begin(path, &writing, &output);
    run.task.spill_folder = output.partial;
    if (status == RH_OK)
        status = rh_i_output_set_base(&output, id);
    if (status == RH_OK)
        status = update_steps(job, &run, &output, &has_changes);
    rh_i_job_free(&run);
    if (has_changes)
        return rh_i_output_end(&output, status);
    rh_i_output_end(&output, RH_ERR_CANCELLED);
    return status;
}
