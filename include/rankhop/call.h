/** @file
 *  Running named handlers on the ranks that serve, where requests are independent. */
#ifndef RANKHOP_CALL_H
#define RANKHOP_CALL_H

#include <rankhop/request.h>
#include <rankhop/world.h>

#ifdef __cplusplus
extern "C" {
#endif

/** As a server's rank: call every server. */
#define RH_EVERY_SERVER (-1)

/** A handler's answer, being written. */
typedef struct rh_answer rh_answer;

/** The answers to a call, one from each server called. */
typedef struct rh_reply rh_reply;

/** Runs on a serving thread, and on several at once if there are several. It may make only Local
 *  calls that do not communicate, such as rh_lookup_local(); others fail with RH_ERR_STATE.
 *  A status other than RH_OK reaches the caller with the message of rh_last_error().
 *  @param[in] payload Aligned to 8 bytes, and valid until the handler returns. */
typedef rh_status (*rh_handler_fn)(void *user, const void *payload, size_t bytes,
                                   rh_answer *answer);

/** Offer a handler under a name of at most 255 bytes. Local.
 *  @return RH_ERR_STATE once this rank has started serving; RH_ERR_EXISTS if the name is taken. */
RH_API rh_status rh_world_register(rh_world *world, const char *name, rh_handler_fn handler,
                                   void *user);

/** Add bytes to the end of an answer. Local. */
RH_API rh_status rh_answer_append(rh_answer *answer, const void *data, size_t bytes);

/** Set the message of a handler's failure. Local.
 *  @return status, for the handler to return. */
RH_API rh_status rh_answer_fail(rh_answer *answer, rh_status status, const char *message);

/** Run a handler on a server and wait for its answer. Local. A call is never retried.
 *  @param[in]  server  A rank within the storage role, such as rh_graph_route() gives for a part,
 *                      or RH_EVERY_SERVER.
 *  @param[in]  seconds The deadline, or RH_DEFAULT_TIMEOUT for the world's RH_TIMEOUT_CALL.
 *  @param[out] out     Release it with rh_reply_release(). May be NULL, to drop the answer.
 *  @return The handler's status; RH_ERR_NOT_FOUND for an unknown name; RH_ERR_RANGE for a rank that
 *          is no server; RH_ERR_TIMEOUT. Each fails this call alone. RH_ERR_UNSUPPORTED in a world
 *          with neither storage ranks nor serving threads. */
RH_API rh_status rh_call(rh_world *world, int server, const char *name, const void *payload,
                         size_t bytes, double seconds, rh_reply **out);

/** Begin rh_call(). Local. The payload is copied; out is borrowed, and set when the request
 *  succeeds. */
RH_API rh_status rh_call_begin(rh_world *world, int server, const char *name, const void *payload,
                               size_t bytes, double seconds, rh_reply **out, rh_request **request);

/** The number of answers: 1, or one for each server in rank order. Local. */
RH_API int rh_reply_count(const rh_reply *reply);

/** One answer, aligned to 8 bytes and valid until the release; NULL past the end. Local. */
RH_API const void *rh_reply_data(const rh_reply *reply, int index, size_t *bytes);

/** Free a reply and its answers. Local. */
RH_API void rh_reply_release(rh_reply **reply);

#ifdef __cplusplus
}
#endif

#endif
