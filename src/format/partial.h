/* A file or folder that is written under another name, beside its own, until it is whole; and
 * clearing away those that killed writers left.
 *
 * A lock alone cannot show that a writer has gone: NFS keeps the locks of folders on each host, and
 * NFS and Lustre can be mounted to keep all locks there, or to have none. So the name also says
 * which process of which host is writing. */
#ifndef RH_FORMAT_PARTIAL_H
#define RH_FORMAT_PARTIAL_H

#include "base/memory.h"

/* The file in a partial folder that its writer locks. A partial file is itself locked. */
#define RH_I_LOCK_FILE "lock"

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
