#include "format/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/hash.h"
#include "util/random.h"

/* Writes this large are sent to the disk at once, so that the final sync has little to wait for. */
enum { EAGER_BYTES = 128 << 10, COPY_BYTES = 1 << 20 };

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

static rh_status copy_contents(int source, const char *from, const char *to)
{
    struct stat about;
    if (fstat(source, &about) != 0)
        return rh_i_disk_fail("read", from);
    int copy = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, about.st_mode & ACCESSPERMS);
    if (copy < 0)
        return rh_i_disk_fail("write", to);
    char *block = rh_i_alloc_aligned(COPY_BYTES, 1);
    rh_status status = block ? RH_OK : RH_ERR_NOMEM;
    for (int64_t at = 0; status == RH_OK && at < about.st_size; at += COPY_BYTES) {
        size_t bytes = rh_i_min(COPY_BYTES, (size_t)(about.st_size - at));
        status = rh_i_disk_read(source, from, at, bytes, block);
        if (status == RH_OK)
            status = rh_i_disk_write(copy, to, at, block, bytes);
    }
    free(block);
    if (status == RH_OK && fsync(copy) != 0)
        status = rh_i_disk_fail("write", to);
    close(copy);
    return status;
}

rh_status rh_i_disk_link(const char *from, const char *to, bool *is_copy)
{
    *is_copy = linkat(AT_FDCWD, from, AT_FDCWD, to, AT_SYMLINK_FOLLOW) != 0;
    if (!*is_copy)
        return RH_OK;
    int source = open(from, O_RDONLY | O_CLOEXEC);
    if (source < 0)
        return rh_i_disk_fail("open", from);
    rh_status status = copy_contents(source, from, to);
    close(source);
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

#define MARK ".partial-"

/* Release 1.0's names have fewer digits, which say nothing. */
enum { DIGITS = 24, OLD_DIGITS = 16, IDLE_SECONDS = 24 * 60 * 60 };

static uint32_t host_hash(void)
{
    char name[256] = "";
    gethostname(name, sizeof name - 1);
    return (uint32_t)rh_i_hash_text(0, name);
}

char *rh_i_partial_name(const char *path)
{
    return rh_i_format("%s" MARK "%08" PRIx32 "%08" PRIx32 "%08" PRIx32, path, host_hash(),
                       (uint32_t)getpid(), (uint32_t)rh_i_unique_bits());
}

void rh_i_partial_lock(int fd)
{
    flock(fd, LOCK_EX | LOCK_NB);
}

static bool has_ended_here(const char *digits)
{
    char own[16];
    char process[9] = "";
    snprintf(own, sizeof own, "%08" PRIx32, host_hash());
    if (strlen(digits) != DIGITS || strncmp(digits, own, 8) != 0)
        return false;
    pid_t pid = (pid_t)strtol(memcpy(process, digits + 8, 8), NULL, 16);
    return pid > 0 && kill(pid, 0) != 0 && errno == ESRCH;
}

static bool is_idle(const char *partial)
{
    const time_t before = time(NULL) - IDLE_SECONDS;
    struct stat about;
    bool idle = lstat(partial, &about) == 0 && about.st_mtime < before;
    DIR *folder = idle ? opendir(partial) : NULL;
    for (const char *name; idle && (name = rh_i_disk_next_name(folder));)
        idle = fstatat(dirfd(folder), name, &about, 0) == 0 && about.st_mtime < before;
    if (folder)
        closedir(folder);
    return idle;
}

/* NFS locks only what is open for writing. Release 1.0 locked the folder. */
static bool is_locked(const char *partial)
{
    const int flags = O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    int folder = open(partial, O_RDONLY | O_DIRECTORY | flags);
    int file = folder >= 0 ? openat(folder, RH_I_LOCK_FILE, O_RDWR | flags)
                           : open(partial, O_RDWR | flags);
    bool locked = flock(file >= 0 ? file : folder, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (file >= 0)
        close(file);
    if (folder >= 0)
        close(folder);
    return locked;
}

/* The digits of a name, if it is that of a partial for own; else NULL. */
static const char *digits_of(const char *name, const char *own)
{
    size_t length = strlen(own);
    if (strncmp(name, own, length) != 0 || strncmp(name + length, MARK, strlen(MARK)) != 0)
        return NULL;
    const char *digits = name + length + strlen(MARK);
    size_t count = strspn(digits, "0123456789abcdef");
    return !digits[count] && (count == DIGITS || count == OLD_DIGITS) ? digits : NULL;
}

rh_status rh_i_partial_each(const char *path, rh_i_partial_fn visit, const void *user)
{
    char *parent = rh_i_disk_parent(path);
    if (!parent)
        return RH_ERR_NOMEM;
    DIR *folder = opendir(parent);
    rh_status status = RH_OK;
    for (const char *name; status == RH_OK && (name = rh_i_disk_next_name(folder));) {
        const char *digits = digits_of(name, rh_i_disk_last_step(path));
        if (!digits)
            continue;
        char *partial = rh_i_format("%s" MARK "%s", path, digits);
        struct stat about;
        if (!partial)
            status = RH_ERR_NOMEM;
        else if (lstat(partial, &about) == 0 && !S_ISLNK(about.st_mode))
            status = visit(user, partial,
                           (has_ended_here(digits) || is_idle(partial)) && !is_locked(partial));
        free(partial);
    }
    if (folder)
        closedir(folder);
    free(parent);
    return status;
}
