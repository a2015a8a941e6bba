#include "world/coll/shared_output.h"

#include <string.h>

#include "world/coll/channel_state.h"

static rh_status log_notice(const void *world, const char *text)
{
    rh_i_log(world, RH_LOG_WARNING, "%s", text);
    return RH_OK;
}

rh_i_output_options rh_i_shared_dataset_options(const rh_world *world)
{
    return (rh_i_output_options){&rh_i_dataset_folder, true, NULL, log_notice, world};
}

/* Rank 0 sends the output's id, and then the suffix of its partial folder. Each rank puts that
 * after its own path, since hosts may mount one file system in different places. */

static rh_status begin_and_describe(const char *path, const rh_i_output_options *options,
                                    rh_i_output *out, rh_i_buffer *message)
{
    rh_status status = rh_i_output_begin(path, options, out);
    if (status == RH_OK)
        status = rh_i_buffer_append(message, &out->id, sizeof out->id);
    if (status != RH_OK)
        return status;
    const char *suffix = out->partial + strlen(out->path);
    return rh_i_buffer_append(message, suffix, strlen(suffix) + 1);
}

static rh_status join(const char *path, const rh_i_output_options *options,
                      const rh_i_buffer *message, rh_i_output *out)
{
    uint64_t id = 0;
    memcpy(&id, message->data, sizeof id);
    return rh_i_output_join(path, options, id, message->data + sizeof id, out);
}

rh_status rh_i_shared_output_begin(rh_i_channel *channel, rh_i_signature signature,
                                   rh_status status, const char *path,
                                   const rh_i_output_options *options, rh_i_output *out)
{
    const bool is_root = channel->alltoallv.rank == 0;
    rh_i_buffer message = {0};
    *out = RH_I_NO_OUTPUT;
    rh_i_channel_set_deadline(channel, RH_TIMEOUT_OPEN);
    if (status == RH_OK && is_root)
        status = begin_and_describe(path, options, out, &message);
    status = rh_i_broadcast(channel, signature, status, 0, &message);
    if (status == RH_OK)
        status =
            rh_i_agree(channel, signature, is_root ? RH_OK : join(path, options, &message, out));
    rh_i_buffer_free(&message);
    return status;
}

rh_status rh_i_shared_output_end(rh_i_channel *channel, rh_i_signature signature, rh_status status,
                                 rh_i_output *output)
{
    rh_status written = rh_i_agree(channel, signature, status);
    status = rh_i_output_end(output, written);
    if (written == RH_OK)
        status = rh_i_agree(channel, signature, status);
    rh_i_channel_set_deadline(channel, RH_TIMEOUT_WAIT);
    return status;
}
