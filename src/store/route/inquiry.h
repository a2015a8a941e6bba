/* A router that runs to its end within one call and concerns one type, as the store's queries do.
 * Every question opens with the topic. */
#ifndef RH_STORE_INQUIRY_H
#define RH_STORE_INQUIRY_H

#include "store/route/router.h"

typedef struct rh_i_topic {
    int32_t type;
    int32_t detail; /* Such as a set's index. It need not match across ranks. */
} rh_i_topic;

/* The user of the steps, which may be the first member of a larger struct. */
typedef struct rh_i_inquiry {
    rh_graph *graph;
    rh_i_channel *channel; /* NULL for the world's. */
    rh_i_signature signature;
    rh_i_topic topic;
    int passes;
    rh_i_router *router; /* Set while it runs. */
} rh_i_inquiry;

/* An inquiry about a type, which may be NULL after a failure to find it. */
rh_i_inquiry rh_i_inquiry_about(rh_graph *graph, const char *call, const rh_type_info *type);

/* As rh_i_router_run(). Nothing is allocated in steady state. */
rh_status rh_i_inquire(rh_i_inquiry *inquiry, const rh_i_router_steps *steps, rh_status status);

/* The pack step of an inquiry whose questions need only the topic. */
rh_status rh_i_inquiry_pack(void *inquiry, const rh_i_slice *slice, rh_i_buffer *request);

/* In a handler: take a topic, whose type is of that kind, off the front of extra. */
rh_status rh_i_topic_take(const rh_graph *graph, rh_kind kind, rh_i_bytes *extra,
                          rh_i_topic *topic);

/* Put an answer that has size bytes for each item of a run into an array over the whole list. */
rh_status rh_i_reply_scatter(const rh_i_slice *slice, rh_i_bytes answer, size_t size, void *out);

/* Long arrays travel in blocks, each an item whose row is its number. */
enum { RH_I_BLOCK_ENTRIES = 4096 };

/* Append to addresses the blocks of an array of count entries in a part or server. */
rh_status rh_i_blocks_list(rh_i_buffer *addresses, int part, int64_t count);

/* Add the listed blocks to a router, as one list. */
rh_status rh_i_blocks_add(rh_i_router *router, rh_i_op op, const rh_i_buffer *addresses,
                          size_t entry_bytes);

/* The entries of one block; none if it is past the end. */
rh_i_span rh_i_block_span(uint64_t block, int64_t count);

#endif
