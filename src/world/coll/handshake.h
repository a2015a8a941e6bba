/* The handshake that opens every collective step. It tells each rank the sizes that the others
 * will send it, and reduces what all must know, in ceil(log4 P) steps of at most three
 * point-to-point messages each. This is Bruck's all-to-all with radix 4: the size for the rank at
 * distance d travels in step k by d's k-th digit. Sizes of 0 do not travel. */
#ifndef RH_WORLD_HANDSHAKE_H
#define RH_WORLD_HANDSHAKE_H

#include "world/core/state.h"

enum { RH_I_RADIX = 4, RH_I_NO_RANK = INT32_MAX };

/* What the handshake reduces. A rank's values may be merged in twice, so none is a sum. */
typedef struct rh_i_reduction {
    /* The lowest rank, and the lowest whose signature differs from that one's. */
    struct {
        uint64_t digest;
        uint32_t call;
        int32_t rank;
    } first, other;
    int32_t failed, status; /* The lowest rank that failed, and how. */
    int32_t stopping;       /* The lowest rank that is stopping. */
    uint32_t room;          /* The least: words that a rank can take from each of its senders. */
    uint32_t largest;       /* The most, as are the next three: words in one segment. */
    uint32_t peers;         /* Other ranks that one rank sends to. */
    uint32_t rounds;
    uint32_t more;
    bool all_stop, all_block, same_call;
    uint32_t count; /* Of the sizes that go with it. */
} rh_i_reduction;

typedef struct rh_i_handshake {
    int rank, size;
    rh_i_reduction all;
    size_t distance; /* To the nearest peer of this step. */
    uint64_t *sizes; /* Those now at this rank, each packed with its whole distance. */
    char *messages;  /* For each digit, the one sent and the one received. */
} rh_i_handshake;

/* The handshake starts zeroed, and is to be freed even after a failure. */
rh_status rh_i_handshake_init(rh_i_handshake *self, int rank, int size);
void rh_i_handshake_free(rh_i_handshake *self);

/* After all is set to this rank's own values: add a size, below 1 TiB, for a rank. */
void rh_i_handshake_add(rh_i_handshake *self, int rank, size_t bytes);

/* Start the step at distance, which is 1 at first, appending its requests. Returns MPI's code. */
int rh_i_handshake_start(rh_i_handshake *self, MPI_Comm comm, MPI_Request *requests, int *count);

/* Merge what the step received. False if it was the last. */
bool rh_i_handshake_merge(rh_i_handshake *self);

/* At the end: one of the all.count sizes for this rank, and who sends it. */
size_t rh_i_handshake_size(const rh_i_handshake *self, uint32_t index, int *source);

#endif
