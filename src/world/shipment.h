/* A shipment is the one collective step: every rank hands a parcel of bytes to every other.
 *
 * It opens with a fixed-size handshake, which carries sizes, a status and a signature. If any rank
 * failed, or the signatures differ, every rank gets the same error and no parcel moves. If some
 * rank may lack room, all make room and shake hands again. Then rounds of MPI_Alltoallv carry the
 * parcels, and nothing but MPI itself can fail. */
#ifndef RH_WORLD_SHIPMENT_H
#define RH_WORLD_SHIPMENT_H

#include "world/state.h"

typedef enum rh_i_purpose {
    RH_I_AGREE,
    RH_I_COMPARE,
    RH_I_GATHER,
    RH_I_BROADCAST,
    RH_I_ASK,
    RH_I_ANSWER,
    RH_I_STOP /* Cancels any other shipment that it meets. */
} rh_i_purpose;

/* What a rank says of a shipment, besides its parcels. */
typedef struct rh_i_waybill {
    rh_i_purpose purpose;
    rh_i_signature signature;
    bool more;      /* This rank wants another shipment after this one. */
    bool can_block; /* It will wait for this one whatever happens. */
} rh_i_waybill;

typedef struct rh_i_parcel {
    size_t offset;
    size_t bytes;
} rh_i_parcel;

typedef enum rh_i_shipment_stage {
    RH_I_ARRIVED,
    RH_I_GREETING,
    RH_I_CONFIRMING,
    RH_I_EXPLAINING,
    RH_I_MOVING
} rh_i_shipment_stage;

typedef struct rh_i_shipment {
    rh_world *world;
    MPI_Comm comm; /* Unused by a single rank. */
    int rank;
    int size;
    const int *global_ranks; /* For messages; NULL if they are the same as these. */

    /* The sender fills these between rh_i_shipment_clear() and rh_i_shipment_begin(). */
    rh_i_buffer outgoing;
    rh_i_parcel *sent;

    rh_i_shipment_stage stage;
    /* Once it has arrived: */
    rh_status status;
    bool more;         /* Some rank wants more. */
    bool empty;        /* No rank sent anything. */
    bool stopped;      /* Some ranks were stopping, but not all. */
    bool digests_only; /* The ranks' signatures differed in nothing but the digest. */

    /* The rest is private. */
    rh_i_waybill waybill;
    rh_i_buffer incoming;
    rh_i_parcel *received;
    struct rh_i_greeting *said, *heard;
    int *layout; /* MPI's counts and displacements. */
    MPI_Request requests[2];
    uint32_t round, rounds;
    bool blocking;
    int speakers[2];
    char texts[2][RH_I_MESSAGE_SIZE];
} rh_i_shipment;

/* The shipment starts zeroed, and is to be freed even after a failure. Its comm is set later. */
rh_status rh_i_shipment_init(rh_i_shipment *shipment, rh_world *world, int rank, int size);
void rh_i_shipment_free(rh_i_shipment *shipment);

/* Empty every outgoing parcel. */
void rh_i_shipment_clear(rh_i_shipment *shipment);

/* Make what was appended to outgoing since offset the parcel for a rank. */
rh_status rh_i_shipment_seal(rh_i_shipment *shipment, int rank, size_t offset);

/* status is this rank's so far, with this thread's message. A failure that these ranks have already
 * shared arrives at once, so ranks that were in different calls stay in step. */
void rh_i_shipment_begin(rh_i_shipment *shipment, rh_i_waybill waybill, rh_status status);

/* Go on as far as possible without waiting, unless every rank can block. True once it has arrived;
 * a failure's message is then this thread's. */
bool rh_i_shipment_advance(rh_i_shipment *shipment);

/* What a rank sent, valid until the next shipment begins. */
rh_i_bytes rh_i_shipment_parcel(const rh_i_shipment *shipment, int rank);

/* Free the buffers if an unusual shipment has made them large. */
void rh_i_shipment_trim(rh_i_shipment *shipment);

#endif
