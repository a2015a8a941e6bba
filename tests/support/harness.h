/* The main function of every Check program. */
#ifndef TESTS_SUPPORT_HARNESS_H
#define TESTS_SUPPORT_HARNESS_H

#include <check.h>
#include <string.h>

#include <rankhop.h>

/* Run the tests that add puts into one case. ranks lists the world sizes to launch, such as
 * "1 2 3", or is "serial" for no MPI. A failed assertion on any rank ends the whole job. */
int test_main(int argc, char **argv, const char *ranks, void (*add)(TCase *tests));

/* The place of this process in MPI_COMM_WORLD; 0 and 1 when serial. */
int test_rank(void);
int test_size(void);

/* Wait for every rank, without spinning. */
void test_barrier(void);

/* A path in a folder that all ranks share, and that is new for each launch. It stays valid for the
 * next 15 calls. */
const char *test_path(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Likewise a path among the real graphs. Where those are absent, the program exits as skipped. */
const char *test_data_path(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The data set in partitions/ that is frozen in a version of the format. Valid until the next call.
 */
const char *test_frozen_path(int version);

void test_expect(const char *file, int line, rh_status got, rh_status wanted, const char *text);

#define assert_ok(call) test_expect(__FILE__, __LINE__, (call), RH_OK, NULL)

/* The call must return status, with text somewhere in its message. */
#define assert_fails(call, status, text) test_expect(__FILE__, __LINE__, (call), (status), (text))

#endif
