/* What the scenes of test_sweeps.c are written with. */
#ifndef TESTS_FAULTS_TRIAL_H
#define TESTS_FAULTS_TRIAL_H

#include "faults/hooks.h"
#include "support/plain_graph.h"

/* One run of a scene, with one fault. */
typedef struct trial {
    test_layout layout;
    hook_kind kind;
    int victim;
    int64_t spared;
    MPI_Comm together; /* The ranks that make the same calls. */
    bool shares;       /* Whether a failure of any call must reach all of those. */
    rh_graph_options loading;
    rh_world *world;
    rh_graph *graph;
    bool failed;
    uint64_t digest; /* Of all that the calls returned. */
} trial;

typedef struct scene {
    const char *name;
    void (*play)(trial *self); /* NULL to spoil creating the world and opening the graph. */
    hook_kind kind;
    unsigned unfit; /* A bit for each test_layout that it cannot be played in. */
    bool mapped;
    bool frozen; /* Played on the data set in partitions/, which has keys and several types. */
    bool writes; /* Rank 0 writes files, and so has the most to go wrong. */
    bool whole_graphs;
    bool is_slow; /* Only the long form tries every point. */
} scene;

extern const scene *playing;

#define expect(self, condition)                                                                    \
    ck_assert_msg(condition, "%s, layout %d, call %d on rank %d (%s): not %s; \"%s\"",             \
                  playing->name, (self)->layout, (int)(self)->spared, (self)->victim,              \
                  hooks_disarm() ? hooks_disarm() : "elsewhere", #condition, rh_last_error())

/* Compare the ranks' outcomes of a call, and return whether all succeeded. */
bool settle(trial *self, rh_status status, bool shared);

/* For a call that is local where requests are independent, and for one that never is. */
#define asks(self, call) (!(self)->failed && settle(self, call, (self)->shares))
#define agrees(self, call) (!(self)->failed && settle(self, call, true))

/* Mix results into the digest. */
void note(trial *self, const void *results, size_t bytes);

#endif
