/* Plain file operations that finish their job or fail with RH_ERR_IO, naming the path. */
#ifndef RH_FORMAT_DISK_H
#define RH_FORMAT_DISK_H

#include <dirent.h>

#include "base/memory.h"

/* Fail with "cannot VERB PATH" and the cause in errno. */
rh_status rh_i_disk_fail(const char *verb, const char *path);

rh_status rh_i_disk_read(int fd, const char *path, int64_t offset, size_t bytes, void *out);
rh_status rh_i_disk_write(int fd, const char *path, int64_t offset, const void *data, size_t bytes);

/* Write into an existing file that is not kept open. */
rh_status rh_i_disk_patch(const char *path, int64_t offset, const void *data, size_t bytes);

/* Give a file a second name or, where the file system has no such links, make a synced copy. */
rh_status rh_i_disk_link(const char *from, const char *to, bool *is_copy);

/* Make a file, or the entries of a folder, survive a power cut. */
rh_status rh_i_disk_sync(const char *path);

/* Likewise the name that a path has just been given, if that can be done. */
void rh_i_disk_sync_name(const char *path);

/* A path without its final slashes, and the folder that holds such a path. To be freed; NULL for
 * RH_ERR_NOMEM. */
char *rh_i_disk_trim(const char *path);
char *rh_i_disk_parent(const char *path);

/* What follows the last slash, if there is one. */
const char *rh_i_disk_last_step(const char *path);

/* The next name in a folder, which may be NULL, other than . and .. */
const char *rh_i_disk_next_name(DIR *folder);

/* 64 bits that differ at every call, in every process and on every host. */
uint64_t rh_i_unique_bits(void);

/* Follows the name of a data set that has made way for a new one. */
#define RH_I_OLD_MARK ".old"

/* A file or folder that is written under another name, beside its own, until it is whole; and
 * clearing away those that killed writers left.
 *
 * A lock alone cannot show that a writer has gone: NFS keeps the locks of folders on each host, and
 * NFS and Lustre can be mounted to keep all locks there, or to have none. So the name also says
 * which process of which host is writing. */

/* The file in a partial folder that its writer locks. A partial file is itself locked. */
#define RH_I_LOCK_FILE "lock"

/* Opens the name of a temporary file in a partial folder. None of them is published. */
#define RH_I_TEMPORARY_MARK "temporary-"

/* A new name for what will become path: path, ".partial-" and 24 hexadecimal digits. To be freed;
 * NULL for RH_ERR_NOMEM. */
char *rh_i_partial_name(const char *path);

/* Lock a file that is open for writing, if its file system has locks. */
void rh_i_partial_lock(int fd);

/* Visits a partial file or folder. It is abandoned if nobody holds its lock, and either its
 * process on this host has ended or it has not changed for a day. */
typedef rh_status (*rh_i_partial_fn)(const void *user, const char *partial, bool is_abandoned);

/* Visit all that stand beside path. */
rh_status rh_i_partial_each(const char *path, rh_i_partial_fn visit, const void *user);

#endif
