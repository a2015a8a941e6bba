/* An MPI program that leaks or races on request, to show that a sanitizer still sees our flaws. */
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ROUNDS = 100 };

static void *volatile block;
static volatile int shared;
static const char *flaw = "";

static void *exchange(void *comm)
{
    for (int round = 0; round < ROUNDS; round++) {
        int out[2] = {round, round};
        int in[2] = {0};
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Ialltoall(out, 1, MPI_INT, in, 1, MPI_INT, *(MPI_Comm *)comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (strcmp(flaw, "leak") == 0)
            block = malloc(sizeof in);
    }
    for (int round = 0; round < ROUNDS && strcmp(flaw, "race") == 0; round++) {
        shared++;
        usleep(100);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    if (argc > 1)
        flaw = argv[1];
    MPI_Comm comms[2];
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, exchange, &comms[i]);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < 2; i++)
        MPI_Comm_free(&comms[i]);
    return MPI_Finalize();
}
