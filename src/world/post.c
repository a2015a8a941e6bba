#include "world/post.h"

#include <limits.h>
#include <stdlib.h>

#include "world/client.h"
#include "world/server.h"

enum {
    LEAST_ROOM = sizeof(rh_i_envelope) + RH_I_MESSAGE_SIZE + RH_I_WORD,
    MOST_SPARE_BYTES = 128 << 20
};

void rh_i_letters_push(rh_i_letters *letters, rh_i_letter *letter)
{
    letter->next = NULL;
    *(letters->first ? &letters->last->next : &letters->first) = letter;
    letters->last = letter;
}

rh_i_letter *rh_i_letters_pop(rh_i_letters *letters)
{
    rh_i_letter *letter = letters->first;
    if (letter)
        letters->first = letter->next;
    return letter;
}

rh_status rh_i_letter_seal(rh_i_letter *letter)
{
    size_t bytes = letter->buffer.size - sizeof(rh_i_envelope);
    if (letter->buffer.size / RH_I_WORD >= INT_MAX)
        return rh_i_fail(RH_ERR_LIMIT, "a message of %zu bytes is past the limit of 16 GiB", bytes);
    rh_i_letter_envelope(letter)->bytes = bytes;
    return rh_i_buffer_pad(&letter->buffer, RH_I_WORD);
}

static void free_letter(rh_i_letter *letter)
{
    rh_i_buffer_free(&letter->buffer);
    free(letter);
}

rh_i_letter *rh_i_post_letter(rh_i_post *post, int peer, rh_i_tag tag)
{
    rh_i_letter *letter = post->spares;
    if (letter) {
        post->spares = letter->next;
        post->spare_bytes -= letter->buffer.capacity;
    } else if (!(letter = rh_i_alloc(1, sizeof *letter))) {
        return NULL;
    } else if (rh_i_buffer_reserve(&letter->buffer, LEAST_ROOM, 1) != RH_OK) {
        free_letter(letter);
        return NULL;
    }
    letter->peer = peer;
    letter->tag = tag;
    letter->buffer.size = sizeof(rh_i_envelope);
    *rh_i_letter_envelope(letter) = (rh_i_envelope){0};
    return letter;
}

void rh_i_post_recycle(rh_i_post *post, rh_i_letter *letter)
{
    if (post->spare_bytes + letter->buffer.capacity > MOST_SPARE_BYTES) {
        free_letter(letter);
        return;
    }
    post->spare_bytes += letter->buffer.capacity;
    letter->next = post->spares;
    post->spares = letter;
}

void rh_i_post_recycle_all(rh_i_post *post, rh_i_letters *letters)
{
    for (rh_i_letter *letter; (letter = rh_i_letters_pop(letters));)
        rh_i_post_recycle(post, letter);
}

rh_status rh_i_post_create(rh_world *world, MPI_Comm comm, rh_i_post **out)
{
    rh_i_post *post = *out = rh_i_alloc(1, sizeof *post);
    if (!post)
        return RH_ERR_NOMEM;
    post->world = world;
    post->comm = comm;
    pthread_mutex_init(&post->mutex, NULL);
    return rh_i_client_init(post);
}

void rh_i_post_destroy(rh_i_post **post)
{
    rh_i_post *doomed = *post;
    *post = NULL;
    if (!doomed)
        return;
    rh_i_client_free(doomed);
    rh_i_post_recycle_all(doomed, &doomed->lacking_room);
    for (rh_i_letter *letter; (letter = doomed->spares); free_letter(letter))
        doomed->spares = letter->next;
    pthread_mutex_destroy(&doomed->mutex);
    free(doomed);
}

static bool has_moved(rh_i_post *post, rh_i_letter *letter)
{
    int done = 0;
    int code = MPI_Test(&letter->transfer, &done, MPI_STATUS_IGNORE);
    return rh_i_mpi(post->world, code, "MPI_Test") == RH_OK && done;
}

void rh_i_post_send(rh_i_post *post, rh_i_letter *letter)
{
    rh_i_count(post->world, RH_COUNTER_MESSAGES, 1);
    rh_i_count(post->world, RH_COUNTER_BYTES_SENT, rh_i_letter_envelope(letter)->bytes);
    letter->transfer = MPI_REQUEST_NULL;
    int code = MPI_Isend(letter->buffer.data, (int)(letter->buffer.size / RH_I_WORD), MPI_UINT64_T,
                         letter->peer, (int)letter->tag, post->comm, &letter->transfer);
    if (rh_i_mpi(post->world, code, "MPI_Isend") == RH_OK && has_moved(post, letter))
        rh_i_post_recycle(post, letter);
    else
        rh_i_letters_push(&post->sending, letter);
}

/* Take a message out of MPI's queue, unread, or every probe would find it and none behind it. */
static bool set_aside(rh_i_post *post, rh_i_letter *letter, int words)
{
    int found = 0;
    int code = MPI_Improbe(letter->peer, (int)letter->tag, post->comm, &found, &letter->message,
                           MPI_STATUS_IGNORE);
    if (rh_i_mpi(post->world, code, "MPI_Improbe") != RH_OK || !found) {
        rh_i_post_recycle(post, letter);
        return false;
    }
    letter->words = words;
    rh_i_letters_push(&post->lacking_room, letter);
    return true;
}

static void retry_set_aside(rh_i_post *post)
{
    rh_i_letter *letter = rh_i_letters_pop(&post->lacking_room);
    if (rh_i_buffer_reserve(&letter->buffer, (size_t)letter->words, RH_I_WORD) != RH_OK) {
        rh_i_letters_push(&post->lacking_room, letter);
        return;
    }
    rh_i_letters_push(&post->receiving, letter);
    int code = MPI_Imrecv(letter->buffer.data, letter->words, MPI_UINT64_T, &letter->message,
                          &letter->transfer);
    rh_i_mpi(post->world, code, "MPI_Imrecv");
}

/* Begin to receive one message. With no memory even for a letter, it is left for a later poll. */
static bool accept_one(rh_i_post *post)
{
    int found = 0, words = 0;
    MPI_Status probed;
    int code = MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, post->comm, &found, &probed);
    if (rh_i_mpi(post->world, code, "MPI_Iprobe") != RH_OK || !found)
        return false;
    MPI_Get_count(&probed, MPI_UINT64_T, &words);
    rh_i_letter *letter = rh_i_post_letter(post, probed.MPI_SOURCE, (rh_i_tag)probed.MPI_TAG);
    if (!letter)
        return false;
    if (rh_i_buffer_reserve(&letter->buffer, (size_t)words, RH_I_WORD) != RH_OK)
        return set_aside(post, letter, words);
    rh_i_letters_push(&post->receiving, letter);
    code = MPI_Irecv(letter->buffer.data, words, MPI_UINT64_T, probed.MPI_SOURCE, probed.MPI_TAG,
                     post->comm, &letter->transfer);
    return rh_i_mpi(post->world, code, "MPI_Irecv") == RH_OK;
}

static void deliver(rh_i_post *post, rh_i_letter *letter)
{
    rh_i_count(post->world, RH_COUNTER_BYTES_RECEIVED, rh_i_letter_envelope(letter)->bytes);
    if (letter->tag == RH_I_TAG_REPLY)
        rh_i_client_deliver(post, letter);
    else
        rh_i_server_deliver(post->world->server, letter);
}

static void sweep(rh_i_post *post, rh_i_letters *letters,
                  void (*moved)(rh_i_post *post, rh_i_letter *letter))
{
    rh_i_letters unswept = *letters;
    *letters = (rh_i_letters){0};
    for (rh_i_letter *letter; (letter = rh_i_letters_pop(&unswept));) {
        if (!post->world->broken && has_moved(post, letter))
            moved(post, letter);
        else
            rh_i_letters_push(letters, letter);
    }
}

void rh_i_post_poll(rh_i_post *post)
{
    /* This ends, since every client has only so many requests in flight. */
    while (!post->world->broken && accept_one(post))
        ;
    if (post->lacking_room.first && !post->world->broken)
        retry_set_aside(post);
    sweep(post, &post->receiving, deliver);
    sweep(post, &post->sending, rh_i_post_recycle);
}
