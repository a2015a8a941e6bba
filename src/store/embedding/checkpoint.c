/* Saving and loading checkpoints. The compute ranks take the shards in turn, and move their rows by
 * lookups and puts, so storage ranks need no access to the files. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <rankhop/query.h>
#include <rankhop/results.h>

#include "base/hash.h"
#include "format/disk.h"
#include "store/embedding/embedding.h"
#include "store/embedding/index.h"
#include "store/lookup/lookup.h"
#include "util/npy_header.h"
#include "world/coll/shared_output.h"

enum { SHARD_BYTES = 256 << 20, BLOCK_BYTES = 4 << 20, SAMPLED_KEYS = 4096 };

/* Loading reads everything twice, so that no row changes before all are known to be sound. */
typedef enum pass { WRITING, CHECKING, RESTORING } pass;

typedef struct transfer {
    rh_graph *graph;
    rh_i_channel *channel;
    rh_i_signature signature;
    const char *folder;
    rh_i_checkpoint_index index;
    rh_i_buffer ids, rows; /* Of one block. */
} transfer;

/* The file of one shard. A rank whose turn has no shard has one with no path and no rows. */
typedef struct shard_file {
    const rh_attr *attr;
    size_t first, count;
    uint64_t *checksum;
    char *path;
    int fd;
    int64_t offset;
    XXH3_state_t *hash;
} shard_file;

static rh_status move_bytes(shard_file *file, pass which, void *data, size_t bytes)
{
    rh_status status = which == WRITING
                           ? rh_i_disk_write(file->fd, file->path, file->offset, data, bytes)
                           : rh_i_disk_read(file->fd, file->path, file->offset, bytes, data);
    if (status == RH_OK)
        XXH3_64bits_update(file->hash, data, bytes);
    file->offset += (int64_t)bytes;
    return status;
}

static rh_status open_shard(shard_file *file, pass which)
{
    if (!file->path || !(file->hash = XXH3_createState()))
        return rh_i_fail(RH_ERR_NOMEM, "out of memory for a file of the checkpoint");
    XXH3_64bits_reset(file->hash);
    const rh_attr_info *info = &file->attr->info;
    char header[RH_I_NPY_HEADER_ROOM];
    size_t bytes = 0, row_bytes = file->count * info->row_bytes;
    if (which == WRITING) {
        file->fd = open(file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        bytes = rh_i_npy_header('f', sizeof(float), (int64_t)file->count, info->ndim, info->shape,
                                header);
        return file->fd >= 0 ? move_bytes(file, which, header, bytes)
                             : rh_i_disk_fail("write", file->path);
    }
    rh_status status = rh_i_checkpoint_open(file->path, &file->fd, &bytes);
    if (status == RH_OK && (bytes < row_bytes || bytes - row_bytes > sizeof header))
        status = rh_i_checkpoint_damaged(file->path, "has the wrong size");
    return status == RH_OK ? move_bytes(file, which, header, bytes - row_bytes) : status;
}

static rh_status close_shard(shard_file *file, pass which, rh_status status)
{
    if (file->fd >= 0 && close(file->fd) != 0 && status == RH_OK)
        status = rh_i_disk_fail("close", file->path);
    if (status == RH_OK && file->hash && which == WRITING) {
        *file->checksum = XXH3_64bits_digest(file->hash);
        status = rh_i_disk_sync(file->path);
    } else if (status == RH_OK && file->hash && *file->checksum != XXH3_64bits_digest(file->hash)) {
        status = rh_i_checkpoint_damaged(file->path, "does not match its checksum");
    }
    XXH3_freeState(file->hash);
    free(file->path);
    return status;
}

/* Move up to most rows from start on. The agreement keeps any one wait short. */
static rh_status move_block(transfer *job, shard_file *file, pass which, size_t start, size_t most)
{
    size_t count = start < file->count ? rh_i_min(most, file->count - start) : 0;
    rh_id *ids = (rh_id *)job->ids.data;
    for (size_t i = 0; i < count; i++)
        ids[i] = (rh_id)(file->first + start + i);
    rh_status status = RH_OK;
    if (which == WRITING) {
        rh_fetch fetch = {file->attr, ids, count, job->rows.data};
        rh_i_lookup lookup = {job->graph, job->signature.call, &fetch, 1, .distinct = true};
        status = rh_i_lookup_run(job->channel, &lookup, RH_OK);
    }
    if (status == RH_OK && count > 0)
        status = move_bytes(file, which, job->rows.data, count * file->attr->info.row_bytes);
    if (status == RH_OK && which == RESTORING)
        status = rh_attr_put(file->attr, ids, count, job->rows.data);
    return rh_i_agree(job->channel, job->signature, status);
}

/* One array of the embedding in a place of the index. Returns a status that all share. */
static rh_status move_array(transfer *job, pass which, size_t place, int array, const rh_attr *attr)
{
    const rh_world_info *world = rh_world_describe(job->graph->world);
    const rh_i_saved *saved = &job->index.saved[place];
    size_t shards = rh_i_shard_count(saved), row_bytes = attr->info.row_bytes;
    size_t block_rows = rh_i_min(rh_i_divide_up(BLOCK_BYTES, row_bytes), saved->shard_rows);
    bool has_room = rh_i_buffer_reset(&job->ids, block_rows, sizeof(rh_id)) &&
                    rh_i_buffer_reset(&job->rows, block_rows, row_bytes);
    rh_status status = rh_i_agree(job->channel, job->signature, has_room ? RH_OK : RH_ERR_NOMEM);
    for (size_t turn = 0; status == RH_OK && turn < shards; turn += (size_t)world->size) {
        size_t shard = turn + (size_t)world->rank;
        shard_file file = {attr, .fd = -1};
        if (shard < shards) {
            file.first = shard * saved->shard_rows;
            file.count = rh_i_min(saved->shard_rows, saved->nodes - file.first);
            file.checksum = rh_i_checkpoint_checksums(&job->index, place, array) + shard;
            file.path = rh_i_shard_path(job->folder, place, array, shard);
            status = open_shard(&file, which);
        }
        status = rh_i_agree(job->channel, job->signature, status);
        for (size_t start = 0; status == RH_OK && start < saved->shard_rows; start += block_rows)
            status = move_block(job, &file, which, start, block_rows);
        status = rh_i_agree(job->channel, job->signature, close_shard(&file, which, status));
    }
    return status;
}

static rh_status move_embedding(transfer *job, pass which, size_t place,
                                const rh_i_trained *trained)
{
    rh_status status = move_array(job, which, place, 0, trained->rows);
    for (int index = 0; status == RH_OK && index < RH_I_MOST_STATES && trained->states[index];
         index++)
        status = move_array(job, which, place, 1 + index, trained->states[index]);
    return status;
}

/* Keys tell whether ids still mean the same nodes, which nothing else in a graph can. A graph that
 * was read again from changed files numbers most nodes otherwise, so a sample shows it. */
static rh_status digest_keys(transfer *job, const rh_type_info *type, size_t nodes,
                             uint64_t *digest)
{
    *digest = 0;
    if (!type->has_keys || nodes == 0)
        return RH_OK;
    size_t count = rh_i_min(nodes, SAMPLED_KEYS);
    rh_id *ids = rh_i_buffer_reset(&job->ids, count, sizeof *ids);
    for (size_t i = 0; ids && i < count; i++)
        ids[i] = (rh_id)(nodes - 1 - i * (nodes / count));
    char **keys = NULL;
    rh_status status =
        ids ? rh_graph_ids_to_keys(job->graph, type->name, ids, count, &keys) : RH_ERR_NOMEM;
    for (size_t i = 0; status == RH_OK && i < count; i++)
        *digest = rh_i_hash_text(*digest, keys[i]) | 1;
    rh_free(keys);
    return rh_i_agree(job->channel, job->signature, status);
}

static transfer begin_transfer(const char *call, const rh_attr *first, const char *path)
{
    rh_i_signature signature = {call, path, rh_i_attr_signature(call, first).digest};
    return (transfer){first->graph, rh_i_world_channel(first->graph->world), signature,
                      .folder = path};
}

static void end_transfer(transfer *job)
{
    rh_i_checkpoint_index_free(&job->index);
    rh_i_buffer_free(&job->ids);
    rh_i_buffer_free(&job->rows);
}

static rh_status make_index(transfer *job, const rh_optimizer *optimizer)
{
    size_t ranks = (size_t)rh_world_describe(job->graph->world)->size;
    rh_status status =
        rh_i_checkpoint_index_begin(&job->index, optimizer->method, optimizer->count);
    for (size_t i = 0; status == RH_OK && i < optimizer->count; i++) {
        const rh_attr_info *info = &optimizer->embeddings[i].rows->info;
        rh_i_saved *saved = &job->index.saved[i];
        snprintf(saved->type, sizeof saved->type, "%s", info->type->name);
        snprintf(saved->name, sizeof saved->name, "%s", info->name);
        saved->nodes = (uint64_t)info->type->count;
        saved->width = info->row_bytes / sizeof(float);
        saved->steps = optimizer->embeddings[i].steps;
        /* Every rank gets as many shards. */
        size_t most = rh_i_divide_up(SHARD_BYTES, info->row_bytes),
               rows = rh_i_max(saved->nodes, 1);
        saved->shard_rows = rh_i_divide_up(rows, rh_i_round_up(rh_i_divide_up(rows, most), ranks));
    }
    return status == RH_OK ? rh_i_checkpoint_index_lay_out(&job->index) : status;
}

/* Each rank has 0 for the shards of the others. */
static rh_status merge_checksums(void *user, int rank, rh_i_bytes bytes)
{
    (void)rank;
    const rh_i_checkpoint_index *index = user;
    const uint64_t *checksums = rh_i_bytes_take(&bytes, index->checksum_count, sizeof *checksums);
    for (size_t i = 0; checksums && i < index->checksum_count; i++)
        index->checksums[i] |= checksums[i];
    return checksums || index->checksum_count == 0 ? RH_OK : RH_ERR_FORMAT;
}

static rh_status write_files(transfer *job, const rh_optimizer *optimizer, rh_i_bytes extra)
{
    rh_i_checkpoint_index *index = &job->index;
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < optimizer->count; i++) {
        const rh_i_trained *trained = &optimizer->embeddings[i];
        status = digest_keys(job, trained->rows->info.type, index->saved[i].nodes,
                             &index->saved[i].keys_digest);
        if (status == RH_OK)
            status = move_embedding(job, WRITING, i, trained);
    }
    rh_i_bytes own = {(const char *)index->checksums, index->checksum_count * sizeof(uint64_t)};
    if (status == RH_OK)
        status =
            rh_i_all_gather_each(job->channel, job->signature, RH_OK, own, merge_checksums, index);
    if (status == RH_OK && rh_world_describe(job->graph->world)->rank == 0)
        status = rh_i_checkpoint_index_write(index, job->folder, extra);
    return status;
}

static rh_status log_notice(const void *world, const char *text)
{
    rh_i_log(world, RH_LOG_WARNING, "%s", text);
    return RH_OK;
}

rh_status rh_optimizer_save(rh_optimizer *optimizer, const char *path, const void *extra,
                            size_t extra_bytes)
{
    if (!optimizer)
        return rh_i_missing(__func__, "an optimiser");
    rh_world *world = optimizer->graph->world;
    RH_I_LOCK_CALL(world);
    transfer job = begin_transfer(__func__, optimizer->embeddings->rows, path);
    job.signature.digest = rh_i_hash_text(job.signature.digest, path);
    rh_status status = path && (extra || extra_bytes == 0)
                           ? rh_i_optimizer_check(optimizer)
                           : rh_i_missing(__func__, "a path, and its extra bytes");
    if (status == RH_OK)
        status = make_index(&job, optimizer);

    rh_i_output_options options = {&rh_i_checkpoint_folder, .replace = true, .notice = log_notice,
                                   .user = world};
    rh_i_output output = RH_I_NO_OUTPUT;
    status = rh_i_shared_output_begin(job.channel, job.signature, status, path, &options, &output);
    job.folder = output.partial;
    if (status == RH_OK)
        status = write_files(&job, optimizer, (rh_i_bytes){extra, extra_bytes});
    status = rh_i_shared_output_end(job.channel, job.signature, status, &output);
    end_transfer(&job);
    return status;
}

/* Default names depend on what else the graph had at the time, so any one stands for any other. */
static bool is_alike(const rh_attr *rows, const char *type, const char *name)
{
    return strcmp(rows->info.type->name, type) == 0 &&
           (strcmp(rows->info.name, name) == 0 ||
            (rh_i_is_default_name(rows->info.name) && rh_i_is_default_name(name)));
}

/* The first place in the index, from one on, that an embedding may have; or the count of places. */
static size_t next_place(const rh_i_checkpoint_index *index, const rh_attr *rows, size_t place)
{
    while (place < index->head.embeddings &&
           !is_alike(rows, index->saved[place].type, index->saved[place].name))
        place++;
    return rh_i_min(place, index->head.embeddings);
}

/* Embeddings that are alike take their places in order. */
static size_t place_of(const rh_i_checkpoint_index *index, const rh_i_trained *embeddings,
                       size_t which)
{
    const rh_attr *rows = embeddings[which].rows;
    size_t place = next_place(index, rows, 0);
    for (size_t i = 0; i < which; i++)
        if (is_alike(rows, embeddings[i].rows->info.type->name, embeddings[i].rows->info.name))
            place = next_place(index, rows, place + 1);
    return place;
}

static rh_status list_saved(const rh_i_checkpoint_index *index)
{
    for (size_t i = 0; i < index->head.embeddings; i++)
        rh_i_set_error("%s%s %s.%s", rh_last_error(), i > 0 ? "," : "; it has",
                       index->saved[i].type, index->saved[i].name);
    return RH_ERR_ARGUMENT;
}

/* Every rank has the same index, and so comes to the same verdict. */
static rh_status check_fit(transfer *job, const rh_attr *rows, size_t place)
{
    const rh_type_info *type = rows->info.type;
    if (place == job->index.head.embeddings) {
        rh_i_set_error("%s has no embedding for %s.%s", job->folder, type->name, rows->info.name);
        return list_saved(&job->index);
    }
    const rh_i_saved *saved = &job->index.saved[place];
    if (saved->width != rh_i_embedding_width(rows))
        return rh_i_fail(RH_ERR_ARGUMENT, "%s.%s has a width of %" PRIu64 " in %s, but %zu here",
                         saved->type, saved->name, saved->width, job->folder,
                         rh_i_embedding_width(rows));
    if (saved->nodes > (uint64_t)type->count)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "%s is of another graph: it has %" PRIu64 " nodes of type '%s', and this "
                         "one only %" PRId64,
                         job->folder, saved->nodes, type->name, type->count);
    uint64_t digest = 0;
    rh_status status = digest_keys(job, type, saved->nodes, &digest);
    if (status == RH_OK && digest && saved->keys_digest && digest != saved->keys_digest)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "%s is of another graph: the nodes of type '%s' had other keys, or other "
                         "ids for them; rankhop update adds nodes and keeps the ids",
                         job->folder, type->name);
    return status;
}

static rh_status check_method(const transfer *job, const rh_optimizer *optimizer)
{
    const rh_i_checkpoint_head *head = &job->index.head;
    if (head->method != optimizer->method)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "%s has the state of %s, not of %s; an embedding can load its rows alone",
                         job->folder, rh_i_optimizer_name((rh_method)head->method),
                         rh_i_optimizer_name(optimizer->method));
    if (head->embeddings <= optimizer->count)
        return RH_OK;
    rh_i_set_error("%s has more embeddings than the optimiser's %zu", job->folder,
                   optimizer->count);
    return list_saved(&job->index);
}

static void tell_of_new_nodes(const transfer *job, const rh_i_saved *saved,
                              const rh_type_info *type)
{
    if (saved->nodes < (uint64_t)type->count && rh_world_describe(job->graph->world)->rank == 0)
        rh_i_log(job->graph->world, RH_LOG_WARNING,
                 "%s has %s.%s for %" PRIu64 " of the %" PRId64
                 " nodes; the rest count as new, and "
                 "keep their rows",
                 job->folder, saved->type, saved->name, saved->nodes, type->count);
}

static rh_status restore(transfer *job, rh_i_trained *embeddings, size_t count)
{
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < count; i++)
        status = check_fit(job, embeddings[i].rows, place_of(&job->index, embeddings, i));
    for (size_t i = 0; status == RH_OK && i < count; i++)
        status =
            move_embedding(job, CHECKING, place_of(&job->index, embeddings, i), &embeddings[i]);
    for (size_t i = 0; status == RH_OK && i < count; i++) {
        size_t place = place_of(&job->index, embeddings, i);
        status = move_embedding(job, RESTORING, place, &embeddings[i]);
        if (status != RH_OK)
            return rh_i_fail(status, "%s; some rows were already restored, so load again",
                             rh_last_error());
        embeddings[i].steps = job->index.saved[place].steps;
        tell_of_new_nodes(job, &job->index.saved[place], embeddings[i].rows->info.type);
    }
    return status;
}

/* Paths may differ, so long as they hold the same checkpoint. *extra is to be freed. */
static rh_status read_index(transfer *job, rh_status status, void **extra)
{
    if (status == RH_OK)
        status = job->folder ? rh_i_checkpoint_index_read(job->folder, &job->index, extra)
                             : rh_i_missing(job->signature.call, "a path");
    char settings[64];
    snprintf(settings, sizeof settings, "checkpoint: %016" PRIx64 "\n", job->index.digest);
    status = rh_i_agree_on(job->channel, job->signature.call, settings, status);
    return status == RH_OK ? rh_i_agree(job->channel, job->signature, RH_OK) : status;
}

rh_status rh_optimizer_load(rh_optimizer *optimizer, const char *path, void **extra,
                            size_t *extra_bytes)
{
    if (extra)
        *extra = NULL;
    if (!optimizer)
        return rh_i_missing(__func__, "an optimiser");
    RH_I_LOCK_CALL(optimizer->graph->world);
    transfer job = begin_transfer(__func__, optimizer->embeddings->rows, path);
    void *found = NULL;
    rh_i_channel_set_deadline(job.channel, RH_TIMEOUT_OPEN);
    rh_status status = read_index(&job, rh_i_optimizer_check(optimizer), &found);
    if (status == RH_OK)
        status = check_method(&job, optimizer);
    if (status == RH_OK)
        status = restore(&job, optimizer->embeddings, optimizer->count);
    rh_i_channel_set_deadline(job.channel, RH_TIMEOUT_WAIT);
    if (extra_bytes)
        *extra_bytes = status == RH_OK ? job.index.head.extra_bytes : 0;
    if (status == RH_OK && extra)
        *extra = found;
    else
        free(found);
    end_transfer(&job);
    return status;
}

static rh_status check_alone(const transfer *job, const rh_attr *rows)
{
    const rh_i_checkpoint_index *index = &job->index;
    if (next_place(index, rows, next_place(index, rows, 0) + 1) == index->head.embeddings)
        return RH_OK;
    return rh_i_fail(RH_ERR_ARGUMENT,
                     "%s has several embeddings of '%s' with default names, so only an optimiser "
                     "can load them; give them names to load them one by one",
                     job->folder, rows->info.type->name);
}

rh_status rh_embedding_load(const rh_attr *embedding, const char *path)
{
    if (!embedding)
        return rh_i_missing(__func__, "an embedding");
    RH_I_LOCK_CALL(embedding->graph->world);
    transfer job = begin_transfer(__func__, embedding, path);
    void *extra = NULL;
    rh_i_channel_set_deadline(job.channel, RH_TIMEOUT_OPEN);
    rh_status status = read_index(&job, rh_i_embedding_check(embedding), &extra);
    free(extra);
    if (status == RH_OK)
        status = check_alone(&job, embedding);
    if (status == RH_OK)
        status = restore(&job, &(rh_i_trained){.rows = embedding}, 1);
    rh_i_channel_set_deadline(job.channel, RH_TIMEOUT_WAIT);
    end_transfer(&job);
    return status;
}
