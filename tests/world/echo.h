/* A service that echoes words, and an exchange whose every word is known beforehand. */
#ifndef TESTS_WORLD_ECHO_H
#define TESTS_WORLD_ECHO_H

#include "support/harness.h"
#include "world/exchange/exchange.h"

enum { ECHO_MOST_RANKS = 8 };

typedef enum echo_step { ECHO_NOWHERE, ECHO_PACK, ECHO_WORK, ECHO_SERVE, ECHO_UNPACK } echo_step;

typedef struct echo {
    rh_world *world;
    rh_i_service *service;
    uint64_t key;       /* Decides the chunks, their sizes and their words. */
    size_t most_words;  /* In one request. */
    echo_step fails_in; /* Makes the exchange fail with RH_ERR_RANGE. */
    bool nested;        /* Each server then asks all the others before it answers. */

    int phase, works;
    uint64_t packed[ECHO_MOST_RANKS], unpacked[ECHO_MOST_RANKS];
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

/* An exchange of two phases, which asserts that every reply is right. */
rh_i_exchange echo_exchange(echo *state);

/* Assert that the exchange took every step. */
void echo_check(const echo *state);

#endif
