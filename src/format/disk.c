#include "format/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "util/random.h"

/* Writes this large are sent to the disk at once, so that the final sync has little to wait for. */
enum { EAGER_BYTES = 128 << 10 };

rh_status rh_i_disk_fail(const char *verb, const char *path)
{
    return rh_i_fail(RH_ERR_IO, "cannot %s %s: %s", verb, path, strerror(errno));
}

rh_status rh_i_disk_read(int fd, const char *path, int64_t offset, size_t bytes, void *out)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t got = pread(fd, (char *)out + done, bytes - done, offset + (int64_t)done);
        if (got == 0)
            return rh_i_fail(RH_ERR_IO, "cannot read %s: it ends early", path);
        if (got < 0 && errno != EINTR)
            return rh_i_disk_fail("read", path);
        done += got > 0 ? (size_t)got : 0;
    }
    return RH_OK;
}

rh_status rh_i_disk_write(int fd, const char *path, int64_t offset, const void *data, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t put = pwrite(fd, (const char *)data + done, bytes - done, offset + (int64_t)done);
        if (put < 0 && errno != EINTR)
            return rh_i_disk_fail("write", path);
        done += put > 0 ? (size_t)put : 0;
    }
    return RH_OK;
}

rh_status rh_i_disk_patch(const char *path, int64_t offset, const void *data, size_t bytes)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return rh_i_disk_fail("write", path);
    rh_status status = rh_i_disk_write(fd, path, offset, data, bytes);
#ifdef SYNC_FILE_RANGE_WRITE
    if (bytes >= EAGER_BYTES)
        sync_file_range(fd, offset, (off_t)bytes, SYNC_FILE_RANGE_WRITE);
#endif
    if (close(fd) != 0 && status == RH_OK)
        status = rh_i_disk_fail("write", path);
    return status;
}

rh_status rh_i_disk_sync(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return rh_i_disk_fail("write", path);
    /* Some file systems cannot sync folders, and say EINVAL. */
    rh_status status = fsync(fd) == 0 || errno == EINVAL ? RH_OK : rh_i_disk_fail("write", path);
    close(fd);
    return status;
}

void rh_i_disk_sync_name(const char *path)
{
    char *parent = rh_i_disk_parent(path);
    if (parent)
        rh_i_disk_sync(parent);
    free(parent);
}

char *rh_i_disk_trim(const char *path)
{
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    return rh_i_format("%.*s", (int)length, path);
}

char *rh_i_disk_parent(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return rh_i_copy_text(".");
    return rh_i_format("%.*s", slash == path ? 1 : (int)(slash - path), path);
}

const char *rh_i_disk_last_step(const char *path)
{
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

const char *rh_i_disk_next_name(DIR *folder)
{
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            return entry->d_name;
    return NULL;
}

uint64_t rh_i_unique_bits(void)
{
    uint64_t bits = 0;
    if (getentropy(&bits, sizeof bits) == 0)
        return bits;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return rh_i_subkey(rh_i_subkey((uint64_t)getpid(), (uint64_t)now.tv_sec),
                       (uint64_t)now.tv_nsec);
}
