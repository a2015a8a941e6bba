/* A service that echoes words, and an exchange whose every word is known beforehand. */
#ifndef TESTS_WORLD_ECHO_H
#define TESTS_WORLD_ECHO_H

#include "support/harness.h"
#include "world/exchange/exchange.h"
#include "world/rpc/service.h"

enum { ECHO_MOST_RANKS = 8 };

typedef enum echo_step {
    ECHO_NOWHERE,
    ECHO_PACK,
    ECHO_WORK,
    ECHO_SERVE,
    ECHO_UNPACK,
    ECHO_SERVE_LATE /* Only after the first of the streamed rows. */
} echo_step;

typedef struct echo_args {
    uint64_t key, fails_in;
} echo_args;

typedef struct echo {
    rh_world *world;
    rh_i_service *service;
    uint64_t key;       /* Decides how many items each server is asked for, and their words. */
    size_t most_words;  /* A third of the most items for one server. */
    echo_step fails_in; /* Makes the exchange fail with RH_ERR_RANGE. */
    bool nested;        /* Each server then asks all the others before it answers. */

    int phase, works, zeros;
    echo_args args;
    uint64_t unpacked[ECHO_MOST_RANKS];
} echo;

/* A world over all ranks, with an echo service that every rank can name. */
typedef struct echo_world {
    rh_world *world;
    rh_i_service service;
    bool released;
} echo_world;

rh_world_options test_world_options(void);
void echo_open(echo_world *place, const rh_world_options *options);

/* Also checks that the service was released. */
void echo_close(echo_world *place);

/* An exchange of two phases, the second streamed, which asserts that every reply is right. */
rh_i_exchange echo_exchange(echo *state);

/* Assert that the exchange took every step. */
void echo_check(const echo *state);

#endif
