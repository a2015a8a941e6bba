/* A revision changes the attributes and sets of a data set, and shares all else with it. It is a
 * new folder, with a new meta.h5, links to the old files that it still needs, and for each part a
 * file of the new arrays. */
#ifndef RH_FORMAT_REVISION_H
#define RH_FORMAT_REVISION_H

#include <rankhop/dataset.h>

#include "format/manifest.h"

enum { RH_I_REVISED_FORMAT = 2 };

/* Whether an attribute (RH_I_ATTR) or a set (RH_I_SET_IDS) of the new schema is to be written, in
 * place of any that the base has under its name. */
typedef bool (*rh_i_is_new_fn)(const void *user, rh_i_slot slot);

/* Zeroed means empty. */
typedef struct rh_i_revision {
    rh_i_origin *origins; /* By array of a part. */
    size_t array_count;
    uint64_t *kept_files;
    size_t kept_count;
} rh_i_revision;

/* Find where each array of parts will be, and leave only the new ones there. id is the revision's.
 * The caller frees out, also after a failure. */
rh_status rh_i_revision_plan(const rh_dataset *base, uint64_t id, rh_i_is_new_fn is_new,
                             const void *user, rh_i_manifest *parts, rh_i_revision *out);
void rh_i_revision_free(rh_i_revision *revision);

/* Carry the files that a part keeps into another folder. Sets *has_copied if one could not be
 * linked. */
rh_status rh_i_revision_link(const rh_i_revision *revision, const char *from, const char *to,
                             int part, bool *has_copied);

#endif
