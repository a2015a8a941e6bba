/* A folder that all the ranks of a channel fill, and that appears whole or not at all. Rank 0 makes
 * it and publishes it, so the ranks must share a file system.
 *
 * Beginning and ending are collective: they take the status so far, and return one that all share.
 * From the first to the second, the channel's waits have RH_TIMEOUT_OPEN, as they include others'
 * writing.
 */
#ifndef RH_WORLD_SHARED_OUTPUT_H
#define RH_WORLD_SHARED_OUTPUT_H

#include "format/output.h"
#include "world/coll/channel.h"

/* The options of a data set that replaces any at its path, with notices going to a world's log. */
rh_i_output_options rh_i_shared_dataset_options(const rh_world *world);

/* Every rank gets the same folder as out->partial, and the same out->id. path is read only if
 * status is RH_OK. The caller ends out, also after a failure. */
rh_status rh_i_shared_output_begin(rh_i_channel *channel, rh_i_signature signature,
                                   rh_status status, const char *path,
                                   const rh_i_output_options *options, rh_i_output *out);

/* Once this rank's files are synced: publish the folder if every rank's status is RH_OK, and
 * otherwise remove it. The channel's deadline is then RH_TIMEOUT_WAIT. */
rh_status rh_i_shared_output_end(rh_i_channel *channel, rh_i_signature signature, rh_status status,
                                 rh_i_output *output);

#endif
