/* Writing where the system answers as NFS and Lustre do. This program's own flock(), rename(),
 * renameat2(), gethostname() and posix_fallocate() stand in for the C library's. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/disk.h"
#include "format/export.h"
#include "partition/jobs.h"

typedef enum locks {
    LOCKS_FOR_FILES, /* NFS: those of files reach the server, and those of folders do not. */
    LOCKS_LOCAL,     /* NFS with nolock, Lustre with localflock. */
    LOCKS_MISSING,   /* Lustre with noflock. */
    LOCKS_REFUSED,   /* NFS without its lock manager. */
    LOCK_KINDS
} locks;

static locks mounted;
static const char *host;
static int (*before_publishing)(void); /* Runs once, and gives an errno for that rename, or 0. */
static plain_graph *old_graph;
static plain_graph *new_graph;
static char parent[4096];
static char out[4200];

static int fail_with(int error)
{
    errno = error;
    return -1;
}

int gethostname(char *name, size_t len)
{
    return snprintf(name, len, "%s", host ? host : "here") < 0;
}

int flock(int fd, int operation)
{
    struct stat about;
    if (mounted == LOCKS_MISSING || mounted == LOCKS_REFUSED)
        return fail_with(mounted == LOCKS_MISSING ? ENOSYS : ENOLCK);
    if (mounted == LOCKS_LOCAL || (fstat(fd, &about) == 0 && S_ISDIR(about.st_mode)))
        return 0;
    if (operation & LOCK_EX && (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
        return fail_with(EBADF);
    return (int)syscall(SYS_flock, fd, operation);
}

int renameat2(int oldfd, const char *old, int newfd, const char *new, unsigned flags)
{
    return flags ? fail_with(EINVAL) : renameat(oldfd, old, newfd, new);
}

int rename(const char *old, const char *new)
{
    int (*step)(void) = strstr(old, ".partial-") ? before_publishing : NULL;
    if (step)
        before_publishing = NULL;
    int error = step ? step() : 0;
    return error ? fail_with(error) : renameat(AT_FDCWD, old, AT_FDCWD, new);
}

/* Without fallocate(), glibc reads a byte of each block, and musl passes on the refusal. */
int posix_fallocate(int fd, off_t offset, off_t len)
{
    (void)len;
    char byte = 0;
    return pread(fd, &byte, 1, offset) < 0 ? errno : EOPNOTSUPP;
}

static void write_old(void)
{
    static int folders;
    mounted = LOCKS_FOR_FILES;
    host = NULL;
    snprintf(parent, sizeof parent, "%s", test_path("%d", folders++));
    snprintf(out, sizeof out, "%s/out", parent);
    old_graph = plain_graph_create(PLAIN_RANDOM, 20, 40, 1);
    new_graph = plain_graph_create(PLAIN_RANDOM, 90, 300, 2);
    assert_ok(run_job(plain_graph_job(old_graph), out, "parts=3"));
}

static void free_graphs(void)
{
    plain_graph_destroy(old_graph);
    plain_graph_destroy(new_graph);
}

static const char *beside(const char *name)
{
    return test_path("%s/%s", strrchr(parent, '/') + 1, name);
}

static void assert_only(const plain_graph *graph)
{
    assert_holds(out, graph);
    ck_assert_int_eq(count_entries(parent), 1);
}

static bool call_while_writing(void *user, const rh_partition_event *event)
{
    int (**step)(void) = user;
    if (*step && strcmp(event->stage ? event->stage : "", "writing parts") == 0) {
        (*step)();
        *step = NULL;
    }
    return true;
}

/* Replace the data set, with a step in the middle of writing. */
static rh_status write_new(int (*step)(void))
{
    rh_partition *job = plain_graph_job(new_graph);
    assert_ok(set_options(job, "force parts=2"));
    rh_status status = rh_partition_run(job, out, call_while_writing, (void *)&step);
    rh_partition_destroy(&job);
    return status;
}

static int write_from_another_host(void)
{
    host = "there";
    assert_ok(run_job(plain_graph_job(old_graph), out, "force parts=4"));
    host = NULL;
    ck_assert_msg(strstr(job_notices, "another job may be writing it"), "%s", job_notices);
    return 0;
}

START_TEST(two_hosts_harm_neither)
{
    mounted = (locks)_i;
    assert_ok(write_new(write_from_another_host));
    assert_only(new_graph);
    before_publishing = write_from_another_host;
    assert_ok(write_new(NULL));
    ck_assert(!before_publishing);
    assert_only(new_graph);
}
END_TEST

static int die(void)
{
    return raise(SIGKILL);
}

static void kill_a_job(int (*step)(void))
{
    int how = 0;
    pid_t child = fork();
    if (child == 0)
        _exit((int)write_new(step));
    ck_assert(waitpid(child, &how, 0) == child && WIFSIGNALED(how));
}

static rh_status make_old(const void *user, const char *partial, bool is_abandoned)
{
    (void)user, (void)is_abandoned;
    const struct timespec long_ago[2] = {{.tv_sec = 1000}, {.tv_sec = 1000}};
    DIR *folder = opendir(partial);
    for (const struct dirent *entry; (entry = readdir(folder));)
        utimensat(dirfd(folder), entry->d_name, long_ago, 0);
    closedir(folder);
    return RH_OK;
}

START_TEST(a_killed_job_is_cleared_by_its_host_or_after_a_day)
{
    mounted = (locks)_i;
    kill_a_job(die);
    assert_ok(write_new(NULL));
    assert_only(new_graph);

    kill_a_job(die);
    write_from_another_host();
    ck_assert_int_eq(count_entries(parent), 2);
    assert_ok(rh_i_partial_each(out, make_old, NULL));
    host = "there";
    assert_ok(write_new(NULL));
    assert_only(new_graph);
}
END_TEST

static int write_from_another_host_days_later(void)
{
    assert_ok(rh_i_partial_each(out, make_old, NULL));
    return write_from_another_host();
}

START_TEST(a_lock_keeps_a_job_that_was_suspended_for_days)
{
    assert_ok(write_new(write_from_another_host_days_later));
    assert_only(new_graph);
}
END_TEST

static int keep_failing(void)
{
    before_publishing = keep_failing;
    return EIO;
}

START_TEST(replacing_in_two_steps)
{
    before_publishing = keep_failing;
    assert_fails(write_new(NULL), RH_ERR_IO, "cannot replace");
    assert_only(old_graph);

    rh_dataset *dataset = NULL;
    before_publishing = die;
    kill_a_job(NULL);
    before_publishing = NULL;
    assert_fails(rh_dataset_open(out, &dataset), RH_ERR_IO, "out.old");
    assert_ok(write_new(NULL));
    assert_ok(write_new(NULL));
    assert_holds(out, new_graph);
    assert_holds(beside("out.old"), old_graph);
    ck_assert_int_eq(count_entries(parent), 2);
}
END_TEST

START_TEST(mode_and_group_are_kept)
{
    static const mode_t modes[] = {0700, 02750, 0770};
    const gid_t group = geteuid() == 0 ? 4321 : getegid();
    const char *path = _i % 2 ? beside("empty") : out;
    struct stat about;
    mkdir(path, 0777);
    ck_assert(chown(path, (uid_t)-1, group) == 0 && chmod(path, modes[_i / 2]) == 0);
    assert_ok(run_job(plain_graph_job(new_graph), path, "force parts=2"));
    ck_assert_int_eq(stat(path, &about), 0);
    ck_assert_int_eq(about.st_mode & ALLPERMS, modes[_i / 2]);
    ck_assert_int_eq(about.st_gid, group);
    ck_assert_int_eq(stat(beside(_i % 2 ? "empty/meta.h5" : "out/meta.h5"), &about), 0);
    ck_assert_int_eq(about.st_gid, group);
}
END_TEST

START_TEST(a_killed_export_is_cleared_by_the_next)
{
    const rh_attr_info attr = {"x", &(rh_type_info){.count = 0}, RH_INT8, .row_bytes = 1};
    rh_i_export *running = NULL;
    rh_i_export *next = NULL;
    mounted = (locks)_i;
    assert_ok(rh_i_export_begin(beside("x.h5"), &attr, &running));
    pid_t child = fork();
    if (child == 0)
        _exit((int)rh_i_export_begin(beside("x.h5"), &attr, &next));
    ck_assert(waitpid(child, NULL, 0) == child && count_entries(parent) == 3);
    assert_ok(rh_i_export_begin(beside("x.h5"), &attr, &next));
    assert_ok(rh_i_export_publish(next));
    assert_ok(rh_i_export_publish(running));
    rh_i_export_destroy(&next);
    rh_i_export_destroy(&running);
    ck_assert_int_eq(count_entries(parent), 2);
}
END_TEST

static void add(TCase *tests)
{
    tcase_add_checked_fixture(tests, write_old, free_graphs);
    tcase_add_loop_test(tests, two_hosts_harm_neither, 0, LOCK_KINDS);
    tcase_add_loop_test(tests, a_killed_job_is_cleared_by_its_host_or_after_a_day, 0, LOCK_KINDS);
    tcase_add_test(tests, a_lock_keeps_a_job_that_was_suspended_for_days);
    tcase_add_test(tests, replacing_in_two_steps);
    tcase_add_loop_test(tests, mode_and_group_are_kept, 0, 6);
    tcase_add_loop_test(tests, a_killed_export_is_cleared_by_the_next, 0, LOCK_KINDS);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "serial", add);
}
