/* Run code where the data is. Two storage ranks offer a handler that counts the nodes they hold,
 * and each compute rank calls it on both.
 *
 *     mpirun -n 3 ./remote_call DIR */
#include <stdio.h>

#include <rankhop.h>

/* Other ranks may be waiting, so a failure ends the whole job. */
static void check(rh_status status)
{
    if (status != RH_OK) {
        fprintf(stderr, "%s\n", rh_last_error());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

/* The payload names a node type, and the answer is one size_t. */
static rh_status count_nodes(void *user, const void *payload, size_t bytes, rh_answer *answer)
{
    const rh_graph *graph = (const rh_graph *)user;
    const char *type = (const char *)payload;
    if (bytes == 0 || type[bytes - 1] != '\0')
        return rh_answer_fail(answer, RH_ERR_ARGUMENT, "the payload is not a string");

    int part_count;
    const int *parts = rh_graph_held_parts(graph, &part_count);
    size_t total = 0;
    for (int i = 0; i < part_count; i++) {
        size_t count = 0;
        const rh_status status = rh_graph_held_ids(graph, parts[i], RH_NODE, type, NULL, &count);
        if (status != RH_OK)
            return status; /* It reaches the caller, with its message. */
        total += count;
    }
    return rh_answer_append(answer, &total, sizeof total);
}

static void ask_every_server(rh_world *world)
{
    const char type[] = "node";
    rh_reply *reply;
    check(rh_call(world, RH_EVERY_SERVER, "count_nodes", type, sizeof type, RH_DEFAULT_TIMEOUT,
                  &reply));
    for (int server = 0; server < rh_reply_count(reply); server++) {
        size_t bytes;
        const size_t *count = (const size_t *)rh_reply_data(reply, server, &bytes);
        printf("%s holds %zu nodes\n", rh_world_worker(world, RH_ROLE_STORAGE, server), *count);
    }
    rh_reply_release(&reply);
}

int main(int argc, char **argv)
{
    int threading;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &threading);
    rh_world_options options;
    rh_world_options_init(&options, sizeof options);
    options.storage_ranks = 2;
    rh_world *world;
    check(rh_world_create(MPI_COMM_WORLD, &options, &world));

    if (rh_world_describe(world)->role == RH_ROLE_STORAGE) {
        rh_graph *graph;
        check(rh_graph_open(world, argc > 1 ? argv[1] : "graph", NULL, &graph));
        check(rh_world_register(world, "count_nodes", count_nodes, graph));
        check(rh_world_serve(world));
    } else {
        ask_every_server(world); /* A call waits until its server serves. */
    }

    check(rh_world_destroy(&world));
    MPI_Finalize();
    return 0;
}
