#include "format/partial.h"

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
#include "format/disk.h"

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
