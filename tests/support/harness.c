#include "support/harness.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { EXIT_SKIPPED = 77, PATH_SLOTS = 16 };

static SRunner *runner;
static bool uses_mpi;
static int rank;
static int size = 1;
static char scratch[PATH_MAX];

int test_rank(void)
{
    return rank;
}

int test_size(void)
{
    return size;
}

void test_barrier(void)
{
    if (!uses_mpi)
        return;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;)
        usleep(100);
}

static const char *path_under(const char *folder, const char *format, va_list arguments)
{
    static char paths[PATH_SLOTS][2 * PATH_MAX];
    static unsigned next;
    char *path = paths[next++ % PATH_SLOTS];
    int length = snprintf(path, sizeof *paths, "%.*s/", PATH_MAX, folder);
    vsnprintf(path + length, sizeof *paths - (size_t)length, format, arguments);
    return path;
}

const char *test_path(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *path = path_under(scratch, format, arguments);
    va_end(arguments);
    return path;
}

const char *test_data_path(const char *format, ...)
{
    const char *folder = getenv("RANKHOP_TEST_DATA");
    if (!folder || access(folder, R_OK) != 0) {
        puts("skipped: no test data; set RANKHOP_TEST_DATA");
        if (uses_mpi)
            MPI_Finalize();
        exit(EXIT_SKIPPED);
    }
    va_list arguments;
    va_start(arguments, format);
    const char *path = path_under(folder, format, arguments);
    va_end(arguments);
    return path;
}

const char *test_frozen_path(int version)
{
    static char path[PATH_MAX];
    const char *source = getenv("RANKHOP_SOURCE");
    snprintf(path, sizeof path, "%s/partitions/format-%d", source ? source : ".", version);
    return path;
}

void test_expect(const char *file, int line, rh_status got, rh_status wanted, const char *text)
{
    if (got != wanted || (text && !strstr(rh_last_error(), text)))
        ck_abort_msg("%s:%d: wanted %s \"%s\", got %s \"%s\"", file, line, rh_status_string(wanted),
                     text ? text : "", rh_status_string(got), got ? rh_last_error() : "");
}

/* The other ranks may be waiting for this one, so a failure ends the job. */
static void abort_if_failed(void)
{
    if (srunner_ntests_failed(runner) == 0)
        return;
    TestResult **failures = srunner_failures(runner);
    fprintf(stderr, "FAILED on rank %d of %d: %s:%d: %s\n", rank, size, tr_lfile(failures[0]),
            tr_lno(failures[0]), tr_msg(failures[0]));
    srunner_print(runner, CK_NORMAL);
    fflush(NULL);
    if (uses_mpi)
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    _exit(EXIT_FAILURE);
}

static void make_scratch(void)
{
    const char *parent = getenv("RANKHOP_SCRATCH");
    snprintf(scratch, sizeof scratch, "%s/rankhop-XXXXXX", parent ? parent : P_tmpdir);
    if (rank == 0 && !mkdtemp(scratch)) {
        perror(scratch);
        exit(EXIT_FAILURE);
    }
    if (uses_mpi)
        MPI_Bcast(scratch, sizeof scratch, MPI_CHAR, 0, MPI_COMM_WORLD);
}

int test_main(int argc, char **argv, const char *ranks, void (*add)(TCase *tests))
{
    if (argc > 1 && strcmp(argv[1], "--ranks") == 0)
        return puts(ranks) < 0;
    uses_mpi = strcmp(ranks, "serial") != 0;
    if (uses_mpi) {
        int provided = 0;
        MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_size(MPI_COMM_WORLD, &size);
    }
    make_scratch();

    Suite *suite = suite_create(basename(argv[0]));
    TCase *tests = tcase_create("all");
    tcase_add_checked_fixture(tests, abort_if_failed, NULL);
    add(tests);
    suite_add_tcase(suite, tests);
    runner = srunner_create(suite);
    srunner_set_fork_status(runner, CK_NOFORK);
    srunner_run_all(runner, rank == 0 ? CK_ENV : CK_SILENT);
    abort_if_failed();
    srunner_free(runner);

    test_barrier();
    if (uses_mpi)
        MPI_Finalize();
    return EXIT_SUCCESS;
}
