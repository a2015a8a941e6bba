#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "util/text.h"
#include "world/core/state.h"

enum { BUFFER_BYTES = 1 << 18, EVENT_BYTES = 2048, NAME_BYTES = 300, MOST_FILE_BYTES = 1 << 30 };
enum { THREADS = 64, STAGE_TRACKS = 1 << 22 /* Above any thread id. */ };
enum { LOCK_TRIES = 5000, LOCK_MICROSECONDS = 1000 };

/* Waits are counted poll by poll, with gaps far shorter than this. */
static const double JOIN_SECONDS = 50e-6;

static const char FIRST[] = "{\"traceEvents\":[\n{\"name\":\"process_labels\",\"ph\":\"M\","
                            "\"pid\":0,\"tid\":0,\"args\":{\"labels\":\"rankhop\"}}";
static const char LAST[] = "\n]}\n";

struct rh_i_trace {
    pthread_mutex_t mutex;
    int fd;
    int error; /* An errno, after which events are dropped. */
    int rank;
    double origin;
    uint64_t sent, received; /* As last recorded. */
    /* By thread id modulo THREADS: the latest span, which may yet grow. */
    struct open_span {
        int thread;
        const char *name;
        double start, end;
    } spans[THREADS];
    size_t size;
    char buffer[BUFFER_BYTES];
};

static int write_at(int fd, const char *bytes, size_t size, off_t offset)
{
    ssize_t written = pwrite(fd, bytes, size, offset);
    return written == (ssize_t)size ? 0 : written < 0 ? errno : ENOSPC;
}

/* The lock is polled, since its holder may be a rank that has stalled. */
static int append_buffer(struct rh_i_trace *trace)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    for (int tries = 1; fcntl(trace->fd, F_SETLK, &lock) != 0; tries++) {
        if ((errno != EAGAIN && errno != EACCES) || tries == LOCK_TRIES)
            return errno;
        usleep(LOCK_MICROSECONDS);
    }
    memcpy(trace->buffer + trace->size, LAST, strlen(LAST));
    off_t end = lseek(trace->fd, -(off_t)strlen(LAST), SEEK_END);
    int error = end < 0 ? errno : end > MOST_FILE_BYTES ? EFBIG : 0;
    if (!error && (error = write_at(trace->fd, trace->buffer, trace->size + strlen(LAST), end)) &&
        ftruncate(trace->fd, end) == 0)
        write_at(trace->fd, LAST, strlen(LAST), end);
    lock.l_type = F_UNLCK;
    fcntl(trace->fd, F_SETLK, &lock);
    return error;
}

static void write_out(struct rh_i_trace *trace)
{
    if (!trace->error && trace->size > 0)
        trace->error = append_buffer(trace);
    trace->size = 0;
}

static void RH_I_PRINTF(2, 3) print(struct rh_i_trace *trace, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    trace->size += (size_t)vsnprintf(trace->buffer + trace->size, EVENT_BYTES, format, arguments);
    va_end(arguments);
}

/* From where a name stops being UTF-8, its bytes are read as Latin-1. */
static void print_name(struct rh_i_trace *trace, const char *name)
{
    size_t length = strnlen(name, NAME_BYTES);
    size_t valid = rh_i_utf8_span(name, length);
    print(trace, "\"name\":\"");
    for (size_t at = 0; at < length; at++) {
        unsigned char byte = (unsigned char)name[at];
        if (byte < ' ' || byte == '"' || byte == '\\' || at >= valid)
            print(trace, "\\u%04x", byte);
        else
            trace->buffer[trace->size++] = name[at];
    }
    print(trace, "\"");
}

static void begin_event(struct rh_i_trace *trace, char phase, int track, const char *name)
{
    if (trace->size > BUFFER_BYTES - 2 * EVENT_BYTES)
        write_out(trace);
    print(trace, ",\n{\"ph\":\"%c\",\"pid\":%d,\"tid\":%d,", phase, trace->rank, track);
    print_name(trace, name);
}

static void add_label(struct rh_i_trace *trace, int track, const char *kind, const char *label)
{
    begin_event(trace, 'M', track, kind);
    print(trace, ",\"args\":{");
    print_name(trace, label);
    print(trace, "}}");
}

/* Microseconds, from integers because the caller's locale may have a decimal comma. */
static void print_time(struct rh_i_trace *trace, const char *key, double seconds)
{
    long long nanoseconds = seconds > 0 && seconds < 1e9 ? (long long)(seconds * 1e9) : 0;
    print(trace, ",\"%s\":%lld.%03lld", key, nanoseconds / 1000, nanoseconds % 1000);
}

static void add_span(struct rh_i_trace *trace, int track, const char *name, double start,
                     double end)
{
    start = start > trace->origin ? start : trace->origin;
    begin_event(trace, 'X', track, name);
    print_time(trace, "ts", start - trace->origin);
    print_time(trace, "dur", end - start);
    print(trace, "}");
}

static void add_bytes(rh_world *world, double now)
{
    struct rh_i_trace *trace = world->trace;
    uint64_t sent = world->counters[RH_COUNTER_BYTES_SENT];
    uint64_t received = world->counters[RH_COUNTER_BYTES_RECEIVED];
    if (sent == trace->sent && received == trace->received)
        return;
    begin_event(trace, 'C', 0, "bytes");
    print_time(trace, "ts", now - trace->origin);
    print(trace, ",\"args\":{\"sent\":%llu,\"received\":%llu}}",
          (unsigned long long)(trace->sent = sent),
          (unsigned long long)(trace->received = received));
}

static void close_span(struct rh_i_trace *trace, struct open_span *span)
{
    if (span->name)
        add_span(trace, span->thread, span->name, span->start, span->end);
    span->name = NULL;
}

static void name_tracks(struct rh_i_trace *trace, int thread)
{
    char name[32] = "";
    pthread_getname_np(pthread_self(), name, sizeof name);
    add_label(trace, thread, "thread_name", name);
    snprintf(name + strlen(name), sizeof name - strlen(name), " stages");
    add_label(trace, thread + STAGE_TRACKS, "thread_name", name);
}

/* Add a span of the calling thread that ends now. A stage may contain other spans, so it has a
 * track of its own. Any other span has a static name, and joins a like one just before it. */
static void trace_span(rh_world *world, const char *name, double start, bool is_stage)
{
    struct rh_i_trace *trace = world->trace;
    double now = rh_i_now();
    int thread = (int)syscall(SYS_gettid);
    struct open_span *last = &trace->spans[thread % THREADS];
    pthread_mutex_lock(&trace->mutex);
    if (last->thread != thread) {
        close_span(trace, last);
        *last = (struct open_span){.thread = thread};
        name_tracks(trace, thread);
    }
    if (is_stage) {
        add_span(trace, thread + STAGE_TRACKS, name, start, now);
    } else if (last->name == name && start - last->end < JOIN_SECONDS) {
        last->end = now;
    } else {
        close_span(trace, last);
        add_bytes(world, now);
        /* A server works while it waits. The wait then shows as what followed the work. */
        *last = (struct open_span){thread, name, start > last->end ? start : last->end, now};
    }
    pthread_mutex_unlock(&trace->mutex);
}

rh_status rh_i_trace_open(rh_world *world, const char *path, bool create)
{
    struct rh_i_trace *trace = rh_i_alloc(1, sizeof *trace);
    if (!trace)
        return RH_ERR_NOMEM;
    trace->fd =
        open(path, O_WRONLY | O_CLOEXEC | O_NONBLOCK | (create ? O_CREAT | O_TRUNC : 0), 0666);
    int error = trace->fd < 0 ? errno : 0;
    if (!error && create && !(error = write_at(trace->fd, FIRST, strlen(FIRST), 0)))
        error = write_at(trace->fd, LAST, strlen(LAST), (off_t)strlen(FIRST));
    if (!error)
        error = append_buffer(trace); /* Nothing, to try the lock. */
    if (error) {
        if (trace->fd >= 0)
            close(trace->fd);
        free(trace);
        return rh_i_fail(RH_ERR_IO,
                         "cannot write the trace '%s', a file that every rank must be able to "
                         "open and lock: %s",
                         path, strerror(error));
    }
    pthread_mutex_init(&trace->mutex, NULL);
    trace->rank = world->info.global_rank;
    trace->origin = rh_i_now();
    world->trace = trace;
    return RH_OK;
}

void rh_i_trace_start(rh_world *world)
{
    struct rh_i_trace *trace = world->trace;
    char name[NAME_BYTES];
    snprintf(name, sizeof name, "%s on %s", world->info.worker, world->info.host);
    pthread_mutex_lock(&trace->mutex);
    memset(trace->spans, 0, sizeof trace->spans);
    trace->size = 0;
    trace->origin = rh_i_now();
    trace->sent = world->counters[RH_COUNTER_BYTES_SENT];
    trace->received = world->counters[RH_COUNTER_BYTES_RECEIVED];
    add_label(trace, 0, "process_name", name);
    pthread_mutex_unlock(&trace->mutex);
}

void rh_i_trace_flush(rh_world *world)
{
    struct rh_i_trace *trace = world->trace;
    if (!trace)
        return;
    pthread_mutex_lock(&trace->mutex);
    for (int index = 0; index < THREADS; index++)
        close_span(trace, &trace->spans[index]);
    add_bytes(world, rh_i_now());
    write_out(trace);
    pthread_mutex_unlock(&trace->mutex);
}

void rh_i_trace_close(rh_world *world)
{
    struct rh_i_trace *trace = world->trace;
    if (!trace)
        return;
    rh_i_trace_flush(world);
    if (trace->error && world->options.log) {
        char message[200];
        snprintf(message, sizeof message, "the trace of rank %d ends early: %s", trace->rank,
                 strerror(trace->error));
        world->options.log(world->options.user, RH_LOG_WARNING, message);
    }
    world->trace = NULL;
    close(trace->fd);
    pthread_mutex_destroy(&trace->mutex);
    free(trace);
}

/* Times are kept in whole nanoseconds, so that adding is one atomic step. */
static const double NANOSECONDS = 1e9;
static const double LONGEST_STAGE_SECONDS = 1e9;

static const char *const span_names[] = {
    [RH_COUNTER_SAMPLE_SECONDS] = "sample",
    [RH_COUNTER_GATHER_SECONDS] = "gather",
    [RH_COUNTER_TRANSFER_SECONDS] = "transfer",
    [RH_COUNTER_PEER_WAIT_SECONDS] = "peer_wait",
};

const char *rh_counter_name(rh_counter counter)
{
    static const char *const names[RH_I_COUNTER_COUNT] = {
        [RH_COUNTER_SAMPLE_SECONDS] = "sample_seconds",
        [RH_COUNTER_GATHER_SECONDS] = "gather_seconds",
        [RH_COUNTER_TRANSFER_SECONDS] = "transfer_seconds",
        [RH_COUNTER_PEER_WAIT_SECONDS] = "peer_wait_seconds",
        [RH_COUNTER_TRAINER_WAIT_SECONDS] = "trainer_wait_seconds",
        [RH_COUNTER_LOCAL_ROWS] = "local_rows",
        [RH_COUNTER_CACHED_ROWS] = "cached_rows",
        [RH_COUNTER_REMOTE_ROWS] = "remote_rows",
        [RH_COUNTER_BYTES_SENT] = "bytes_sent",
        [RH_COUNTER_BYTES_RECEIVED] = "bytes_received",
        [RH_COUNTER_MESSAGES] = "messages",
        [RH_COUNTER_ROUNDS] = "rounds",
        [RH_COUNTER_HANDSHAKES] = "handshakes",
        [RH_COUNTER_BATCHES] = "batches",
        [RH_COUNTER_SCANNED_EDGES] = "scanned_edges",
    };
    return (unsigned)counter < RH_I_COUNTER_COUNT ? names[counter] : NULL;
}

void rh_i_count(rh_world *world, rh_counter counter, uint64_t amount)
{
    atomic_fetch_add_explicit(&world->counters[counter], amount, memory_order_relaxed);
}

void rh_i_count_seconds(rh_world *world, rh_counter counter, double seconds)
{
    rh_i_count(world, counter, seconds > 0 ? (uint64_t)(seconds * NANOSECONDS) : 0);
    /* The trainer's wait contains other spans, so the loader records it as a stage. */
    if (world->trace && counter < RH_COUNTER_TRAINER_WAIT_SECONDS)
        trace_span(world, span_names[counter], rh_i_now() - seconds, false);
}

void rh_i_count_between_batches(rh_world *world, double seconds)
{
    world->between_batches += (uint64_t)(seconds * NANOSECONDS);
}

double rh_i_unreported_seconds(const rh_world *world)
{
    return world->reports_waits ? 0 : (double)world->between_batches / NANOSECONDS;
}

void rh_world_add_stage(rh_world *world, const char *name, double seconds, bool waited)
{
    if (!world || !(seconds > 0 && seconds < LONGEST_STAGE_SECONDS))
        return;
    if (waited) {
        rh_i_count(world, RH_COUNTER_PEER_WAIT_SECONDS, (uint64_t)(seconds * NANOSECONDS));
        world->reports_waits = true;
    }
    if (world->trace && name)
        trace_span(world, name, rh_i_now() - seconds, true);
}

double rh_world_counter(const rh_world *world, rh_counter counter)
{
    if (!world || !rh_counter_name(counter))
        return 0;
    double total = (double)world->counters[counter];
    return counter <= RH_COUNTER_TRAINER_WAIT_SECONDS ? total / NANOSECONDS : total;
}

void rh_world_reset_counters(rh_world *world)
{
    if (!world)
        return;
    for (int counter = 0; counter < RH_I_COUNTER_COUNT; counter++)
        world->counters[counter] = 0;
    world->between_batches = 0;
}
