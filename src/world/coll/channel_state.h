/* The inside of a channel, for src/world alone. */
#ifndef RH_WORLD_CHANNEL_STATE_H
#define RH_WORLD_CHANNEL_STATE_H

#include "world/coll/channel.h"
#include "world/core/state.h"

/* The one collective step: every rank sends a segment of bytes to every other.
 *
 * It opens with a handshake. If any rank failed, or the signatures differ, every rank gets the same
 * error and no segment moves. If some rank may lack room, all make room and shake hands again.
 * Then the segments move, and nothing but MPI itself can fail: through MPI_Alltoallv if some rank
 * sends to over half of the others, and otherwise point to point. */

/* The handshake that opens every collective step. It tells each rank the sizes that the others
 * will send it, and reduces what all must know, in ceil(log4 P) steps of at most three
 * point-to-point messages each. This is Bruck's all-to-all with radix 4: the size for the rank at
 * distance d travels in step k by d's k-th digit. Sizes of 0 do not travel. */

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

typedef enum rh_i_purpose {
    RH_I_AGREE, /* No segments. What the last alltoallv received stays valid. */
    RH_I_COMPARE,
    RH_I_GATHER, /* A rank's segments are all the same, and so move in log2 P steps. */
    RH_I_REQUESTS,
    RH_I_REPLIES,
    RH_I_STOP /* Cancels any other alltoallv that it meets. */
} rh_i_purpose;

typedef struct rh_i_coll_args {
    rh_i_purpose purpose;
    rh_i_signature signature;
    uint32_t more;  /* Such as the rounds that this rank wants next. All learn the most. */
    int senders;    /* The most ranks that can have a segment for this one; 0 for all of them. */
    bool can_block; /* This rank will wait for the end whatever happens. */
} rh_i_coll_args;

/* offset is a multiple of 8, and the segment is padded to one. */
typedef struct rh_i_segment {
    size_t offset;
    size_t bytes;
} rh_i_segment;

typedef struct rh_i_alltoallv {
    rh_world *world;
    MPI_Comm comm; /* Unused by a single rank. */
    int rank;
    int size;
    const int *global_ranks; /* For messages; NULL if they are the same as these. */

    /* The sender fills these between rh_i_alltoallv_clear() and rh_i_alltoallv_begin(). */
    rh_i_buffer outgoing;
    rh_i_segment *sent;

    enum { RH_I_COMPLETE, RH_I_HANDSHAKE, RH_I_CONFIRMING, RH_I_EXPLAINING, RH_I_MOVING } stage;
    /* Once it is complete: */
    rh_status status;
    uint32_t more;
    bool shared;       /* It failed in the call under way. */
    bool empty;        /* No rank sent anything. */
    bool stopped;      /* Some ranks were stopping, but not all. */
    bool digests_only; /* The ranks' signatures differed in nothing but the digest. */

    /* The rest is private. */
    rh_i_coll_args args;
    rh_i_handshake handshake;
    rh_i_buffer incoming;
    rh_i_segment *received;
    const char *send; /* What is moving: the buffers above, or the caller's. */
    char *recv;
    const rh_i_segment *send_segments, *recv_segments;
    int *layout; /* MPI's counts and displacements. */
    MPI_Request *requests;
    MPI_Status *statuses;
    int pending;
    uint32_t round, rounds;
    bool sparse;
    char texts[2][RH_I_MESSAGE_SIZE]; /* After a failure, the first is its message. */
} rh_i_alltoallv;

/* The alltoallv starts zeroed, and is to be freed even after a failure. Its comm is set later. */
rh_status rh_i_alltoallv_init(rh_i_alltoallv *self, rh_world *world, int rank, int size);
void rh_i_alltoallv_free(rh_i_alltoallv *self);

/* Empty every outgoing segment. */
void rh_i_alltoallv_clear(rh_i_alltoallv *self);

/* Make what was appended to outgoing since offset the segment for a rank. */
rh_status rh_i_alltoallv_seal(rh_i_alltoallv *self, int rank, size_t offset);

/* status is this rank's so far, with this thread's message. If it is the failure that the last
 * alltoallv of this call shared, this one is complete at once. */
void rh_i_alltoallv_begin(rh_i_alltoallv *self, rh_i_coll_args args, rh_status status);

/* Move segments whose sizes both sides know, with no handshake, between the pairs of ranks that the
 * last alltoallv joined. What that one received stays valid. The arguments are borrowed until this
 * is complete, and for ever if it is given up on. */
void rh_i_alltoallv_begin_known(rh_i_alltoallv *self, const char *send,
                                const rh_i_segment *send_segments, char *recv,
                                const rh_i_segment *recv_segments);

/* Go as far as possible, and then with a waiter pause, unless it is complete: a failure's message
 * is then this thread's. Returns a failure only on giving up, which breaks the world. */
rh_status rh_i_alltoallv_poll(rh_i_alltoallv *self, rh_i_waiter *waiter);

/* What a rank sent, valid until the next alltoallv begins. */
rh_i_bytes rh_i_alltoallv_segment(const rh_i_alltoallv *self, int rank);

/* Free the buffers if an unusual alltoallv has made them large. */
void rh_i_alltoallv_trim(rh_i_alltoallv *self);

/* The buffers of streamed replies, for even and odd rounds. They are the channel's, since MPI may
 * still write to them after a request has been given up on. */
typedef struct rh_i_reply_stream {
    rh_i_buffer rows; /* A round takes round_bytes: first what is sent, and then what arrives. */
    size_t round_bytes, send_bytes;
    rh_i_buffer segments;
    rh_i_buffer requests, ends; /* Those being served, and where each client's end. */
} rh_i_reply_stream;

struct rh_i_channel {
    rh_i_alltoallv alltoallv;
    _Atomic rh_timeout deadline; /* Independent exchanges read it on any thread. */
    atomic_bool background;
    atomic_bool cancelled;
    _Atomic double quiet_for; /* Its background waiters set this. */

    /* The collective exchanges that take turns at the alltoallv, and how to finish them all. */
    struct rh_request *oldest, *newest;
    void (*flush)(rh_i_channel *channel, rh_i_waiter *waiter);
    rh_i_buffer scratch;
    rh_i_reply_stream stream;

    /* A serving thread's channel does this while it waits, and says whether there was work. */
    bool (*meanwhile)(void *server_thread);
    void *server_thread;
    bool own_thread; /* That thread is the library's, and not the caller. */
};

/* A channel with no communicator yet. Local. */
rh_status rh_i_channel_new(rh_world *world, int rank, int size, rh_i_channel **out);

/* Learn the topology through world->everyone, and fill in the world's info and round size.
 * Collective over all ranks. */
rh_status rh_i_topology_gather(rh_world *world);

/* A waiter for this channel; seconds may be RH_DEFAULT_TIMEOUT. */
rh_i_waiter rh_i_channel_waiter(rh_i_channel *channel, double seconds);

#endif
