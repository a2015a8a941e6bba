#include "base/crew.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/memory.h"

typedef struct helper {
    rh_i_crew *crew;
    pthread_t thread;
    int lane;
} helper;

/* The mutex guards everything from run on. Tasks are long enough for it not to be contended. */
struct rh_i_crew {
    int size;
    int started;
    helper *helpers;
    pthread_mutex_t mutex;
    pthread_cond_t posted;
    pthread_cond_t finished;
    rh_i_task_fn run;
    void *user;
    size_t count;
    size_t next;
    size_t running;
    size_t failed_task;
    rh_i_failure failure;
    bool ending;
};

/* Called, and returns, with the mutex held. */
static void take_tasks(rh_i_crew *crew, int lane)
{
    while (crew->next < crew->count) {
        size_t task = crew->next++;
        crew->running++;
        pthread_mutex_unlock(&crew->mutex);
        rh_status status = crew->run(crew->user, lane, task);
        pthread_mutex_lock(&crew->mutex);
        crew->running--;
        if (status != RH_OK && task < crew->failed_task) {
            rh_i_failure_keep(&crew->failure, status);
            crew->failed_task = task;
            crew->next = crew->count;
        }
    }
}

static void *help(void *argument)
{
    const helper *self = argument;
    rh_i_crew *crew = self->crew;
    pthread_mutex_lock(&crew->mutex);
    while (!crew->ending) {
        take_tasks(crew, self->lane);
        if (crew->running == 0)
            pthread_cond_signal(&crew->finished);
        pthread_cond_wait(&crew->posted, &crew->mutex);
    }
    pthread_mutex_unlock(&crew->mutex);
    return NULL;
}

static void start_helpers(rh_i_crew *crew, size_t wanted)
{
    while ((size_t)crew->started < wanted) {
        helper *next = &crew->helpers[crew->started];
        *next = (helper){.crew = crew, .lane = crew->started + 1};
        if (pthread_create(&next->thread, NULL, help, next) != 0)
            return;
        crew->started++;
    }
}

static rh_status run_alone(rh_i_task_fn run, void *user, size_t count)
{
    rh_status status = RH_OK;
    for (size_t task = 0; task < count && status == RH_OK; task++)
        status = run(user, 0, task);
    return status;
}

rh_status rh_i_crew_run(rh_i_crew *crew, rh_i_task_fn run, void *user, size_t count)
{
    if (rh_i_crew_size(crew) == 1 || count <= 1)
        return run_alone(run, user, count);
    size_t wanted = rh_i_min((size_t)crew->size, count) - 1;
    start_helpers(crew, wanted);

    pthread_mutex_lock(&crew->mutex);
    crew->run = run;
    crew->user = user;
    crew->count = count;
    crew->next = 0;
    crew->failed_task = count;
    for (size_t i = 0; i < wanted; i++)
        pthread_cond_signal(&crew->posted);
    take_tasks(crew, 0);
    while (crew->running > 0)
        pthread_cond_wait(&crew->finished, &crew->mutex);
    rh_status status = crew->failed_task < count ? rh_i_failure_raise(&crew->failure) : RH_OK;
    pthread_mutex_unlock(&crew->mutex);
    return status;
}

int rh_i_crew_size(const rh_i_crew *crew)
{
    return crew ? crew->size : 1;
}

rh_status rh_i_crew_create(int size, rh_i_crew **out)
{
    rh_i_crew *crew = rh_i_alloc(1, sizeof *crew);
    helper *helpers = crew ? rh_i_alloc((size_t)size - 1, sizeof *helpers) : NULL;
    if (!helpers) {
        free(crew);
        return RH_ERR_NOMEM;
    }
    crew->size = size;
    crew->helpers = helpers;
    pthread_mutex_init(&crew->mutex, NULL);
    pthread_cond_init(&crew->posted, NULL);
    pthread_cond_init(&crew->finished, NULL);
    *out = crew;
    return RH_OK;
}

void rh_i_crew_destroy(rh_i_crew **crew)
{
    rh_i_crew *self = *crew;
    if (!self)
        return;
    pthread_mutex_lock(&self->mutex);
    self->ending = true;
    pthread_cond_broadcast(&self->posted);
    pthread_mutex_unlock(&self->mutex);
    for (int i = 0; i < self->started; i++)
        pthread_join(self->helpers[i].thread, NULL);
    pthread_cond_destroy(&self->finished);
    pthread_cond_destroy(&self->posted);
    pthread_mutex_destroy(&self->mutex);
    free(self->helpers);
    free(self);
    *crew = NULL;
}
