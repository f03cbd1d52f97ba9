/* What a module gives Ambi to move bytes between the ranks of a job. It is private: the module is
 * built with the library, and knows nothing of tensors.
 *
 * One thread at a time calls these. Each returns NULL, or the text of a failure. Sizes have no
 * limit but those stated. A member is named by its position among the group's ranks. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define AMBI_TRANSPORT_VERSION 1
#define AMBI_TRANSPORT_SYMBOL "ambi_transport_module"

typedef struct ambi_group ambi_group;

typedef struct {
    int member;
    void *data;
    int64_t bytes;
} ambi_message;

/* The intent of a rank that has reached its end. It goes on answering so until all have. */
#define AMBI_LEAVING UINT64_C(0)

typedef struct {
    int version;

    /* `any_thread` says whether threads other than the caller's may make the later calls. */
    const char *(*join)(int *rank, int *size, bool *any_thread);
    void (*leave)(void);
    void (*abort)(int status);

    /* Every one of the ranks, which ascend, calls this. A group lasts until the rank leaves. */
    const char *(*open)(const int64_t *ranks, int count, ambi_group **group);

    /* Begins each collective, and is where a rank waits for the others. It stores the intent of
     * each member. With `idle` it sleeps at once, and otherwise only after a while. */
    const char *(*meet)(ambi_group *group, uint64_t intent, uint64_t *intents, bool idle);

    const char *(*all_gather)(ambi_group *group, const void *own, void *all, int bytes);
    const char *(*broadcast)(ambi_group *group, ambi_message message);
    const char *(*exchange)(ambi_group *group, const ambi_message *sends, int send_count,
                            const ambi_message *receives, int receive_count);
} ambi_transport;
