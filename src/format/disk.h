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

#endif
