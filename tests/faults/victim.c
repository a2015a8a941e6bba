/* Usage: victim FOLDER FATE SECONDS PHASE...
 *
 * A job, for scripts to watch, in which one rank meets a fate in the middle of each phase.
 *   FATE     stop, kill, late (it sleeps for a moment), suspend (the whole job, for longer than the
 *            deadline) or none
 *   SECONDS  the deadline during the phases
 *   PHASE    open, barrier, lookup, prefetch, save; serving, alone; or digest, which prints one of
 *            an epoch, resume, which loads what save left, and endless, which makes FOLDER/ready
 *            and goes on
 * Every rank adds its process id to FOLDER/pids, and the fate's time goes to FOLDER/struck. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "faults/hooks.h"
#include "loader/rig.h"

static const char *fate;
static double seconds;
static char **phases;
static int victim = 1;

static void append(const char *name, double number)
{
    FILE *file = fopen(name, "a");
    ck_assert_ptr_nonnull(file);
    fprintf(file, "%.0f\n", number);
    fclose(file);
}

static void signal_others(int number)
{
    FILE *file = fopen("pids", "r");
    ck_assert_ptr_nonnull(file);
    for (char line[32]; fgets(line, sizeof line, file);) {
        pid_t process = (pid_t)strtol(line, NULL, 10);
        if (process > 0 && process != getpid())
            kill(process, number);
    }
    fclose(file);
}

/* The others are by then waiting for this rank, which is also the last to go on. */
static void suspend(void)
{
    usleep(200000);
    signal_others(SIGSTOP);
    sleep((unsigned)seconds + 1);
    signal_others(SIGCONT);
    usleep(200000);
}

static void strike(void)
{
    append("struck", (double)time(NULL));
    if (strcmp(fate, "late") == 0)
        usleep(200000);
    else if (strcmp(fate, "suspend") == 0)
        suspend();
    else if (strcmp(fate, "none") != 0)
        raise(strcmp(fate, "stop") == 0 ? SIGSTOP : SIGKILL);
}

static void arm(hook_kind kind, int64_t spared)
{
    if (test_rank() == victim)
        hooks_arm(kind, spared, strike);
}

/* What a program must do about a failure that other ranks may not know of. */
static void or_abort(rh_status status)
{
    if (status == RH_OK)
        return;
    /* Straight into the log, since a launcher may drop output on an abort. */
    FILE *log = fopen("log", "a");
    ck_assert_ptr_nonnull(log);
    fprintf(log, "%s: %s\n", rh_status_string(status), rh_last_error());
    fclose(log);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static void load(const rig *self, bool endless)
{
    rh_loader *loader = NULL;
    or_abort(rh_loader_create(self->graph, &self->options, &loader));
    if (!endless && victim > 0)
        arm(HOOK_TRANSFER, 15);
    for (uint64_t epoch = 0; epoch == 0 || endless; epoch++) {
        or_abort(rh_loader_start(loader, epoch, 0));
        for (int64_t step = 0; step < rh_loader_steps(loader); step++) {
            rh_batch *batch = NULL;
            or_abort(rh_loader_next(loader, &batch));
            rh_batch_release(&batch);
        }
        if (endless && epoch == 0 && test_rank() == 0)
            append("ready", 1);
    }
    or_abort(rh_loader_destroy(&loader));
}

static void print_digest(rig *self)
{
    self->options.dealing = RH_DEALING_GLOBAL;
    record taken = rig_epoch(self, 0);
    record_merge(&taken, MPI_COMM_WORLD);
    if (test_rank() == 0)
        printf("digest %llx on %d hosts\n", (unsigned long long)rh_i_hash(0, &taken, sizeof taken),
               place_in(self->graph)->compute_hosts);
}

/* Meet the fate while replacing a checkpoint, or find the first one whole. */
static void use_checkpoint(rh_graph *graph, bool saving)
{
    const rh_attr *table = NULL;
    rh_optimizer *optimizer = NULL;
    or_abort(rh_embedding_create(graph, NULL, "table", 4, NULL, &table));
    or_abort(rh_optimizer_create(&table, 1, NULL, &optimizer));
    void *extra = NULL;
    if (saving) {
        int64_t before = hooks_calls(HOOK_TRANSFER);
        or_abort(rh_optimizer_save(optimizer, "checkpoint", "first", 6));
        arm(HOOK_TRANSFER, (hooks_calls(HOOK_TRANSFER) - before) / 2);
        or_abort(rh_optimizer_save(optimizer, "checkpoint", "second", 7));
    } else {
        or_abort(rh_optimizer_load(optimizer, "checkpoint", &extra, NULL));
        ck_assert_str_eq(extra, "first");
        or_abort(rh_optimizer_save(optimizer, "checkpoint", NULL, 0));
    }
    rh_free(extra);
}

static void play(rig *self, const char *phase)
{
    rh_world *world = rh_graph_world(self->graph);
    if (strcmp(phase, "open") == 0) {
        rh_graph *again = NULL;
        arm(HOOK_HDF5, 300);
        or_abort(rh_graph_open(world, "graph", NULL, &again));
    } else if (strcmp(phase, "barrier") == 0) {
        if (test_rank() == victim)
            strike();
        or_abort(rh_world_barrier(world, RH_DEFAULT_TIMEOUT));
    } else if (strcmp(phase, "lookup") == 0) {
        float rows[8][5];
        arm(HOOK_TRANSFER, 1);
        or_abort(rh_lookup(self->attrs[0], (rh_id[]){0, 1, 2, 3, 4, 5, 6, 7}, 8, rows));
    } else if (strcmp(phase, "save") == 0 || strcmp(phase, "resume") == 0) {
        use_checkpoint(self->graph, strcmp(phase, "save") == 0);
    } else if (strcmp(phase, "digest") == 0) {
        print_digest(self);
    } else {
        load(self, strcmp(phase, "endless") == 0);
    }
}

static rh_world *create_world(bool serving)
{
    plain_graph *plain = plain_graph_create(PLAIN_RANDOM, 200, 800, 1);
    plain_graph_write(plain, "graph", 4, "random");
    plain_graph_destroy(plain);
    rh_world_options options;
    rh_world_options_init(&options, sizeof options);
    options.storage_ranks = serving;
    rh_world *world = NULL;
    or_abort(rh_world_create(MPI_COMM_WORLD, &options, &world));
    return world;
}

START_TEST(meets_its_fate)
{
    append("pids", getpid());
    bool serving = strcmp(phases[0], "serving") == 0;
    victim = serving ? 0 : 1;
    rh_world *world = create_world(serving);
    rh_graph *graph = NULL;
    or_abort(rh_graph_open(world, "graph", NULL, &graph));
    if (serving && test_rank() == victim) {
        arm(HOOK_TRANSFER, 30);
        or_abort(rh_world_serve(world));
    } else {
        or_abort(rh_world_barrier(world, RH_DEFAULT_TIMEOUT));
        or_abort(rh_world_set_timeout(world, RH_TIMEOUT_WAIT, seconds));
        or_abort(rh_world_set_timeout(world, RH_TIMEOUT_OPEN, seconds));
        rig self;
        rig_init(&self, graph);
        for (char **phase = phases; *phase; phase++)
            play(&self, *phase);
    }
    or_abort(rh_world_destroy(&world));
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_test(tests, meets_its_fate);
}

int main(int argc, char **argv)
{
    if (argc < 5 || chdir(argv[1]) != 0) {
        fputs("usage: victim FOLDER FATE SECONDS PHASE...\n", stderr);
        return EXIT_FAILURE;
    }
    fate = argv[2];
    seconds = strtod(argv[3], NULL);
    phases = argv + 4;
    return test_main(argc, argv, "3", add_tests);
}
