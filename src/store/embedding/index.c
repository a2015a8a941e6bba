#include "store/embedding/index.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "format/disk.h"

#define INDEX_FILE "checkpoint.index"
#define SHARD_PREFIX "embedding-"
#define MAGIC "rankhop checkpoint\n"

enum { VERSION = 1 };

static bool is_checkpoint_file(const char *name)
{
    if (strncmp(name, SHARD_PREFIX, strlen(SHARD_PREFIX)) != 0)
        return strcmp(name, INDEX_FILE) == 0 || strcmp(name, RH_I_EXTRA_FILE) == 0;
    const char *numbers = name + strlen(SHARD_PREFIX);
    return *numbers != '.' && strcmp(numbers + strspn(numbers, "0123456789-"), ".npy") == 0;
}

static bool has_file(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX && access(path, F_OK) == 0;
}

/* Either file will do, so that a checkpoint which has lost the other can be replaced. */
static bool is_checkpoint(const char *path)
{
    return has_file(path, INDEX_FILE) || has_file(path, SHARD_PREFIX "0-0-00000.npy");
}

const rh_i_folder_kind rh_i_checkpoint_folder = {"checkpoint", is_checkpoint, is_checkpoint_file};

char *rh_i_shard_path(const char *folder, size_t embedding, int array, size_t shard)
{
    return rh_i_format("%s/" SHARD_PREFIX "%zu-%d-%05zu.npy", folder, embedding, array, shard);
}

rh_status rh_i_checkpoint_index_begin(rh_i_checkpoint_index *index, rh_method method, size_t count)
{
    index->head = (rh_i_checkpoint_head){MAGIC, VERSION, method, .embeddings = count};
    index->saved = rh_i_alloc(count, sizeof *index->saved);
    return index->saved ? RH_OK : RH_ERR_NOMEM;
}

static size_t checksums_before(const rh_i_checkpoint_index *index, size_t embedding)
{
    size_t shards = 0;
    for (size_t i = 0; i < embedding; i++)
        shards += rh_i_shard_count(&index->saved[i]);
    return shards * (size_t)(1 + rh_i_state_count((rh_method)index->head.method));
}

rh_status rh_i_checkpoint_index_lay_out(rh_i_checkpoint_index *index)
{
    index->checksum_count = checksums_before(index, index->head.embeddings);
    index->checksums = rh_i_alloc(index->checksum_count, sizeof *index->checksums);
    return index->checksums ? RH_OK : RH_ERR_NOMEM;
}

uint64_t *rh_i_checkpoint_checksums(const rh_i_checkpoint_index *index, size_t embedding, int array)
{
    return index->checksums + checksums_before(index, embedding) +
           (size_t)array * rh_i_shard_count(&index->saved[embedding]);
}

void rh_i_checkpoint_index_free(rh_i_checkpoint_index *index)
{
    free(index->saved);
    free(index->checksums);
}

static rh_status write_file(const char *folder, const char *name, rh_i_bytes bytes)
{
    char *path = rh_i_format("%s/%s", folder, name);
    if (!path)
        return RH_ERR_NOMEM;
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    rh_status status = fd >= 0 ? rh_i_disk_write(fd, path, 0, bytes.data, bytes.size)
                               : rh_i_disk_fail("write", path);
    if (fd >= 0 && close(fd) != 0 && status == RH_OK)
        status = rh_i_disk_fail("write", path);
    if (status == RH_OK)
        status = rh_i_disk_sync(path);
    free(path);
    return status;
}

rh_status rh_i_checkpoint_index_write(rh_i_checkpoint_index *index, const char *folder,
                                      rh_i_bytes extra)
{
    rh_i_checkpoint_head *head = &index->head;
    head->extra_bytes = extra.size;
    head->extra_checksum = rh_i_hash(0, extra.data, extra.size);
    rh_i_buffer file = {0};
    rh_status status = write_file(folder, RH_I_EXTRA_FILE, extra);
    if (status == RH_OK)
        status = rh_i_buffer_append(&file, head, sizeof *head);
    if (status == RH_OK)
        status = rh_i_buffer_append(&file, index->saved, head->embeddings * sizeof *index->saved);
    if (status == RH_OK)
        status =
            rh_i_buffer_append(&file, index->checksums, index->checksum_count * sizeof(uint64_t));
    if (status == RH_OK)
        status = rh_i_buffer_append(&file, &(uint64_t){rh_i_hash(0, file.data, file.size)},
                                    sizeof(uint64_t));
    if (status == RH_OK)
        status = write_file(folder, INDEX_FILE, (rh_i_bytes){file.data, file.size});
    rh_i_buffer_free(&file);
    return status;
}

rh_status rh_i_checkpoint_damaged(const char *path, const char *why)
{
    return rh_i_fail(RH_ERR_FORMAT, "the checkpoint is damaged: %s %s", path, why);
}

rh_status rh_i_checkpoint_open(const char *path, int *fd, size_t *bytes)
{
    struct stat about;
    *fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (*fd < 0 && errno == ENOENT)
        return rh_i_checkpoint_damaged(path, "is missing");
    if (*fd < 0 || fstat(*fd, &about) != 0)
        return rh_i_disk_fail("read", path);
    *bytes = (size_t)about.st_size;
    return S_ISREG(about.st_mode) ? RH_OK : rh_i_checkpoint_damaged(path, "is not a file");
}

/* *data is to be freed, also after a failure. */
static rh_status read_file(const char *path, void **data, size_t *bytes)
{
    int fd = -1;
    rh_status status = rh_i_checkpoint_open(path, &fd, bytes);
    if (status == RH_OK)
        status = (*data = rh_i_alloc(*bytes, 1)) ? rh_i_disk_read(fd, path, 0, *bytes, *data)
                                                 : RH_ERR_NOMEM;
    if (fd >= 0)
        close(fd);
    return status;
}

static bool is_sound(const rh_i_saved *saved, size_t most_shards)
{
    return saved->type[RH_I_MAX_NAME] == '\0' && saved->name[RH_I_MAX_NAME] == '\0' &&
           saved->nodes <= RH_I_MAX_COUNT && saved->shard_rows > 0 &&
           saved->shard_rows <= RH_I_MAX_COUNT && rh_i_shard_count(saved) <= most_shards;
}

static rh_status parse_index(const char *path, rh_i_bytes file, rh_i_checkpoint_index *index)
{
    if (file.size < sizeof index->head + sizeof index->digest)
        return rh_i_checkpoint_damaged(path, "is cut short");
    file.size -= sizeof index->digest;
    memcpy(&index->digest, file.data + file.size, sizeof index->digest);
    if (index->digest != rh_i_hash(0, file.data, file.size))
        return rh_i_checkpoint_damaged(path, "does not match its checksum");
    const rh_i_checkpoint_head *head = rh_i_bytes_take(&file, 1, sizeof *head);
    if (head->version != VERSION)
        return rh_i_fail(RH_ERR_UNSUPPORTED, "%s has version %" PRIu64 ", and rankhop %s reads %d",
                         path, head->version, rh_version(), VERSION);
    const rh_i_saved *saved = rh_i_bytes_take(&file, head->embeddings, sizeof *saved);
    bool sound = saved && head->method <= RH_METHOD_ADAM;
    for (size_t i = 0; sound && i < head->embeddings; i++)
        sound = is_sound(&saved[i], file.size / sizeof(uint64_t));
    if (!sound)
        return rh_i_checkpoint_damaged(path, "makes no sense");
    index->head = *head;
    if (!(index->saved = rh_i_copy(saved, head->embeddings, sizeof *saved)))
        return RH_ERR_NOMEM;
    index->checksum_count = checksums_before(index, head->embeddings);
    if (file.size != index->checksum_count * sizeof(uint64_t))
        return rh_i_checkpoint_damaged(path, "makes no sense");
    index->checksums = rh_i_copy(file.data, file.size, 1);
    return index->checksums ? RH_OK : RH_ERR_NOMEM;
}

static rh_status check_folder(const char *folder)
{
    if (access(folder, R_OK) == 0)
        return is_checkpoint(folder)
                   ? RH_OK
                   : rh_i_fail(RH_ERR_FORMAT, "%s is not a rankhop checkpoint", folder);
    rh_status status = rh_i_disk_fail("open the checkpoint", folder);
    char *old = rh_i_format("%s" RH_I_OLD_MARK, folder);
    if (old && is_checkpoint(old))
        rh_i_set_error("%s; an interrupted replacement left its last version in %s",
                       rh_last_error(), old);
    free(old);
    return status;
}

rh_status rh_i_checkpoint_index_read(const char *folder, rh_i_checkpoint_index *index, void **extra)
{
    char *path = rh_i_format("%s/" INDEX_FILE, folder);
    char *extra_path = rh_i_format("%s/" RH_I_EXTRA_FILE, folder);
    void *file = NULL;
    size_t bytes = 0;
    rh_status status = path && extra_path ? check_folder(folder) : RH_ERR_NOMEM;
    if (status == RH_OK)
        status = read_file(path, &file, &bytes);
    if (status == RH_OK)
        status = parse_index(path, (rh_i_bytes){file, bytes}, index);
    if (status == RH_OK)
        status = read_file(extra_path, extra, &bytes);
    if (status == RH_OK && (bytes != index->head.extra_bytes ||
                            rh_i_hash(0, *extra, bytes) != index->head.extra_checksum))
        status = rh_i_checkpoint_damaged(extra_path, "does not match its checksum");
    free(file);
    free(path);
    free(extra_path);
    return status;
}
