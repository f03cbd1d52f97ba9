#include "transport/background.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/blocking.h"
#include "base/error.h"
#include "base/memory.h"
#include "transport/job.h"

typedef struct task {
    struct task *next_queued, *next_started;
    const void *key;
    void (*work)(const void *context);
    bool done;
    ambi_status status;
    char message[AMBI_MESSAGE_SIZE];
    max_align_t context[];
} task;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static task *queue; /* the first stays here while it runs */
static _Thread_local task *started;
static _Thread_local bool in_background;

bool ambi_is_in_background(void) {
    return in_background;
}

static void run(task *t) {
    const char *message;
    ambi_scope scope = ambi_scope_open();
    t->work(t->context);
    ambi_scope_close(scope);
    if ((t->status = ambi_take_error(&message)) != AMBI_OK)
        snprintf(t->message, sizeof t->message, "%s", message);
}

static void *serve(void *nothing) {
    in_background = true;
    ambi_context.in_parallel = true; /* the pool is for the thread that computes */
    pthread_mutex_lock(&lock);
    for (;;) {
        while (!queue)
            pthread_cond_wait(&changed, &lock);
        task *t = queue;
        pthread_mutex_unlock(&lock);
        run(t);
        pthread_mutex_lock(&lock);
        queue = t->next_queued;
        t->done = true;
        pthread_cond_broadcast(&changed);
    }
    return nothing;
}

static bool is_served;

static void start_thread(void) {
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    is_served = ambi_join_job()->any_thread && pthread_create(&thread, NULL, serve, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (is_served)
        pthread_detach(thread);
}

void ambi_background_start(const void *key, void (*work)(const void *context), const void *context,
                           size_t size) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_thread);
    task *t = is_served ? ambi_allocate(sizeof *t + size) : NULL;
    if (!is_served)
        work(context);
    if (!t)
        return;
    *t = (task){.next_started = started, .key = key, .work = work};
    memcpy(t->context, context, size);
    started = t;
    pthread_mutex_lock(&lock);
    task **end = &queue;
    while (*end)
        end = &(*end)->next_queued;
    *end = t;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

static void finish(task **link) {
    task *t = *link;
    void *blocked = ambi_blocking_begin(INT64_MAX);
    pthread_mutex_lock(&lock);
    while (!t->done)
        pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
    ambi_blocking_end(blocked);
    if (t->status != AMBI_OK)
        ambi_fail(t->status, "%s", t->message);
    *link = t->next_started;
    free(t);
}

void ambi_background_await(const void *key) {
    task **link = &started;
    while (*link && (*link)->key != key)
        link = &(*link)->next_started;
    if (*link)
        finish(link);
}

void ambi_background_abandon(void) {
    while (started)
        finish(&started);
}

void ambi_background_drain(void) {
    pthread_mutex_lock(&lock);
    while (queue && !in_background)
        pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
}
