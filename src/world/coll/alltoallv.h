/* An alltoallv is the one collective step: every rank hands a segment of bytes to every other.
 *
 * It opens with a fixed-size handshake, which carries sizes, a status and a signature. If any rank
 * failed, or the signatures differ, every rank gets the same error and no segment moves. If some
 * rank may lack room, all make room and shake hands again. Then rounds of MPI_Alltoallv carry the
 * segments, and nothing but MPI itself can fail. */
#ifndef RH_WORLD_ALLTOALLV_H
#define RH_WORLD_ALLTOALLV_H

#include "world/core/state.h"

typedef enum rh_i_purpose {
    RH_I_AGREE,
    RH_I_COMPARE,
    RH_I_GATHER,
    RH_I_BROADCAST,
    RH_I_REQUESTS,
    RH_I_REPLIES,
    RH_I_STOP /* Cancels any other alltoallv that it meets. */
} rh_i_purpose;

/* What a rank says of an alltoallv, besides its segments. */
typedef struct rh_i_coll_args {
    rh_i_purpose purpose;
    rh_i_signature signature;
    bool more;      /* This rank wants another alltoallv after this one. */
    bool can_block; /* It will wait for this one whatever happens. */
} rh_i_coll_args;

typedef struct rh_i_segment {
    size_t offset;
    size_t bytes;
} rh_i_segment;

typedef enum rh_i_alltoallv_stage {
    RH_I_COMPLETE,
    RH_I_HANDSHAKE,
    RH_I_CONFIRMING,
    RH_I_EXPLAINING,
    RH_I_MOVING
} rh_i_alltoallv_stage;

typedef struct rh_i_alltoallv {
    rh_world *world;
    MPI_Comm comm; /* Unused by a single rank. */
    int rank;
    int size;
    const int *global_ranks; /* For messages; NULL if they are the same as these. */

    /* The sender fills these between rh_i_alltoallv_clear() and rh_i_alltoallv_begin(). */
    rh_i_buffer outgoing;
    rh_i_segment *sent;

    rh_i_alltoallv_stage stage;
    /* Once it has arrived: */
    rh_status status;
    bool more;         /* Some rank wants more. */
    bool empty;        /* No rank sent anything. */
    bool stopped;      /* Some ranks were stopping, but not all. */
    bool digests_only; /* The ranks' signatures differed in nothing but the digest. */

    /* The rest is private. */
    rh_i_coll_args coll_args;
    rh_i_buffer incoming;
    rh_i_segment *received;
    struct rh_i_handshake_header *send_header, *recv_header;
    int *layout; /* MPI's counts and displacements. */
    MPI_Request requests[2];
    uint32_t round, rounds;
    bool blocking;
    int reporters[2];
    char texts[2][RH_I_MESSAGE_SIZE];
} rh_i_alltoallv;

/* The alltoallv starts zeroed, and is to be freed even after a failure. Its comm is set later. */
rh_status rh_i_alltoallv_init(rh_i_alltoallv *alltoallv, rh_world *world, int rank, int size);
void rh_i_alltoallv_free(rh_i_alltoallv *alltoallv);

/* Empty every outgoing segment. */
void rh_i_alltoallv_clear(rh_i_alltoallv *alltoallv);

/* Make what was appended to outgoing since offset the segment for a rank. */
rh_status rh_i_alltoallv_seal(rh_i_alltoallv *alltoallv, int rank, size_t offset);

/* status is this rank's so far, with this thread's message. A failure that these ranks have already
 * shared arrives at once, so ranks that were in different calls stay in step. */
void rh_i_alltoallv_begin(rh_i_alltoallv *alltoallv, rh_i_coll_args coll_args, rh_status status);

/* Go on as far as possible without waiting, unless every rank can block. True once it has arrived;
 * a failure's message is then this thread's. */
bool rh_i_alltoallv_advance(rh_i_alltoallv *alltoallv);

/* What a rank sent, valid until the next alltoallv begins. */
rh_i_bytes rh_i_alltoallv_segment(const rh_i_alltoallv *alltoallv, int rank);

/* Free the buffers if an unusual alltoallv has made them large. */
void rh_i_alltoallv_trim(rh_i_alltoallv *alltoallv);

#endif
