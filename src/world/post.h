/* The post carries a rank's point-to-point messages, for all of its threads. Whichever thread
 * polls receives for the others, into the library's own memory. Calls need the mutex held. */
#ifndef RH_WORLD_POST_H
#define RH_WORLD_POST_H

#include "world/state.h"

/* The kinds of request wait apart, so that slow ones cannot hold up the rest. */
typedef enum rh_i_tag {
    RH_I_TAG_PLAIN,
    RH_I_TAG_NESTED, /* Answering it takes plain requests to other servers. */
    RH_I_TAG_CALL,
    RH_I_TAG_REPLY
} rh_i_tag;

enum { RH_I_REQUEST_KINDS = RH_I_TAG_REPLY };

/* The start of every letter. */
typedef struct rh_i_envelope {
    uint64_t bytes;
    uint32_t service;
    uint32_t ticket; /* A reply repeats its request's. */
    int64_t status;  /* If a failure, the letter holds its message. */
} rh_i_envelope;

typedef struct rh_i_letter {
    rh_i_buffer buffer; /* Always has room for an envelope and a message. */
    int peer;           /* A global rank. */
    rh_i_tag tag;
    MPI_Request transfer;
    MPI_Message message; /* While it waits for room to be received, with its size. */
    int words;
    struct rh_i_letters *reply_to;
    struct rh_i_letter *next;
} rh_i_letter;

/* First in, first out. Zeroed means empty. */
typedef struct rh_i_letters {
    rh_i_letter *first, *last;
} rh_i_letters;

typedef struct rh_i_post {
    rh_world *world;
    MPI_Comm comm;
    pthread_mutex_t mutex;
    rh_i_letters sending, receiving, lacking_room;
    rh_i_letter *spares;
    size_t spare_bytes;
    /* The client's: */
    struct rh_i_lane *lanes;
    size_t unanswered;
    rh_i_letters farewells; /* One for each server, made beforehand so that leaving cannot fail. */
} rh_i_post;

void rh_i_letters_push(rh_i_letters *letters, rh_i_letter *letter);
rh_i_letter *rh_i_letters_pop(rh_i_letters *letters);

static inline rh_i_envelope *rh_i_letter_envelope(const rh_i_letter *letter)
{
    return (rh_i_envelope *)(void *)letter->buffer.data;
}

static inline rh_i_bytes rh_i_letter_contents(const rh_i_letter *letter)
{
    return (rh_i_bytes){letter->buffer.data + sizeof(rh_i_envelope),
                        rh_i_letter_envelope(letter)->bytes};
}

/* Finish a letter after its contents were appended. This one needs no mutex. */
rh_status rh_i_letter_seal(rh_i_letter *letter);

/* These two need no mutex either. Destroying leaks the letters that MPI may still touch. */
rh_status rh_i_post_create(rh_world *world, MPI_Comm comm, rh_i_post **out);
void rh_i_post_destroy(rh_i_post **post);

/* A letter with a blank envelope, or NULL for RH_ERR_NOMEM. */
rh_i_letter *rh_i_post_letter(rh_i_post *post, int peer, rh_i_tag tag);
void rh_i_post_recycle(rh_i_post *post, rh_i_letter *letter);
void rh_i_post_recycle_all(rh_i_post *post, rh_i_letters *letters);

/* Hand over a sealed letter. A failure of MPI breaks the world, here and below. */
void rh_i_post_send(rh_i_post *post, rh_i_letter *letter);

/* Advance the transfers, and deliver what has arrived to the client or the server. */
void rh_i_post_poll(rh_i_post *post);

static inline bool rh_i_post_is_moving(const rh_i_post *post)
{
    return post->sending.first || post->receiving.first;
}

#endif
