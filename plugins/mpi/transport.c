/* The transport over MPI. It has communicators of its own, so it shares a process with other users
 * of MPI, and whoever comes first initialises and finalises the library.
 *
 * Only nonblocking calls move data: a blocking one spins, and with more ranks than cores it would
 * keep the core from the rank that it waits for. */
#include "transport/transport.h"

#include <mpi.h>
#include <sched.h>
#include <stdlib.h>
#include <time.h>

/* MPI counts in ints. */
#define LONGEST_MESSAGE (INT64_C(1) << 30)

struct ambi_group {
    MPI_Comm communicator;
    int count;
    ambi_group *next;
    MPI_Request farewell;
    uint64_t intents[]; /* for the farewell */
};

static MPI_Comm world;
static ambi_group *groups;
static bool finalizes;

static const char *text_of(int code) {
    static char text[MPI_MAX_ERROR_STRING];
    int length;
    if (code == MPI_SUCCESS)
        return NULL;
    return MPI_Error_string(code, text, &length) == MPI_SUCCESS ? text : "unknown error";
}

/* Waiting */

static void nap(double seconds) {
    nanosleep(&(struct timespec){.tv_nsec = (long)(1e9 * seconds)}, NULL);
}

/* Data moves only while MPI is asked, so this yields the core without sleeping. */
static int finish(int code, MPI_Request *request) {
    int done = 0;
    while (code == MPI_SUCCESS &&
           (code = MPI_Test(request, &done, MPI_STATUS_IGNORE)) == MPI_SUCCESS && !done)
        sched_yield();
    return code;
}

/* For a wait that may be long. A nap is a small part of the time waited so far. */
static int await(int code, MPI_Request *request, bool idle) {
    const double awake = idle ? 0 : 0.02, shortest = 1e-4, longest = 5e-3, start = MPI_Wtime();
    int done = 0;
    while (code == MPI_SUCCESS &&
           (code = MPI_Test(request, &done, MPI_STATUS_IGNORE)) == MPI_SUCCESS && !done) {
        double waited = MPI_Wtime() - start, seconds = waited / 64;
        if (waited < awake)
            sched_yield();
        else
            nap(seconds < shortest ? shortest : seconds > longest ? longest : seconds);
    }
    return code;
}

/* Collectives */

static int begin_meeting(ambi_group *group, const uint64_t *intent, uint64_t *intents,
                         MPI_Request *request) {
    return MPI_Iallgather(intent, 1, MPI_UINT64_T, intents, 1, MPI_UINT64_T, group->communicator,
                          request);
}

static const char *meet(ambi_group *group, uint64_t intent, uint64_t *intents, bool idle) {
    MPI_Request request;
    return text_of(await(begin_meeting(group, &intent, intents, &request), &request, idle));
}

static const char *all_gather(ambi_group *group, const void *own, void *all, int bytes) {
    MPI_Request request;
    return text_of(finish(
        MPI_Iallgather(own, bytes, MPI_BYTE, all, bytes, MPI_BYTE, group->communicator, &request),
        &request));
}

static int bytes_from(const ambi_message *message, int64_t start) {
    int64_t rest = message->bytes - start;
    return (int)(rest < LONGEST_MESSAGE ? rest : LONGEST_MESSAGE);
}

static const char *broadcast(ambi_group *group, ambi_message message) {
    int code = MPI_SUCCESS;
    for (int64_t start = 0; start < message.bytes && code == MPI_SUCCESS;
         start += LONGEST_MESSAGE) {
        MPI_Request request;
        code = finish(MPI_Ibcast((char *)message.data + start, bytes_from(&message, start),
                                 MPI_BYTE, message.member, group->communicator, &request),
                      &request);
    }
    return text_of(code);
}

/* Each round moves one part of every message that has not ended. */
static const char *exchange(ambi_group *group, const ambi_message *sends, int send_count,
                            const ambi_message *receives, int receive_count) {
    MPI_Request *requests =
        calloc((size_t)send_count + (size_t)receive_count + 1, sizeof *requests);
    if (!requests)
        return "out of memory";
    int code = MPI_SUCCESS;
    for (int64_t start = 0, count = 1; count && code == MPI_SUCCESS; start += LONGEST_MESSAGE) {
        count = 0;
        for (const ambi_message *m = receives; m < receives + receive_count; m++)
            if (start < m->bytes && code == MPI_SUCCESS)
                code = MPI_Irecv((char *)m->data + start, bytes_from(m, start), MPI_BYTE, m->member,
                                 0, group->communicator, &requests[count++]);
        for (const ambi_message *m = sends; m < sends + send_count; m++)
            if (start < m->bytes && code == MPI_SUCCESS)
                code = MPI_Isend((char *)m->data + start, bytes_from(m, start), MPI_BYTE, m->member,
                                 0, group->communicator, &requests[count++]);
        for (int i = 0; i < count; i++)
            code = finish(code, &requests[i]);
    }
    free(requests);
    return text_of(code);
}

/* Groups */

static int communicator_of(const int64_t *ranks, int count, MPI_Comm *communicator) {
    int *members = calloc((size_t)count, sizeof *members);
    if (!members)
        return MPI_ERR_NO_MEM;
    for (int i = 0; i < count; i++)
        members[i] = (int)ranks[i];
    MPI_Group all, some;
    MPI_Comm_group(world, &all);
    int code = MPI_Group_incl(all, count, members, &some);
    if (code == MPI_SUCCESS) {
        code = MPI_Comm_create_group(world, some, 0, communicator);
        MPI_Group_free(&some);
    }
    MPI_Group_free(&all);
    free(members);
    return code == MPI_SUCCESS ? MPI_Comm_set_errhandler(*communicator, MPI_ERRORS_RETURN) : code;
}

static const char *open_group(const int64_t *ranks, int count, ambi_group **opened) {
    ambi_group *group = malloc(sizeof *group + (size_t)count * sizeof *group->intents);
    if (!group)
        return "out of memory";
    *group = (ambi_group){.count = count, .next = groups};
    int code = communicator_of(ranks, count, &group->communicator);
    if (code == MPI_SUCCESS)
        *opened = groups = group;
    else
        free(group);
    return text_of(code);
}

/* Leaving */

static bool all_are_leaving(const ambi_group *group) {
    for (int i = 0; i < group->count; i++)
        if (group->intents[i] != AMBI_LEAVING)
            return false;
    return true;
}

/* Attends the meetings of every group at once, so that a rank which begins another collective is
 * told, instead of waiting for ever. MPI calls this as it begins to finalise. */
static int say_farewell(MPI_Comm self, int key, void *value, void *state) {
    static const uint64_t leaving = AMBI_LEAVING;
    (void)self, (void)key, (void)value, (void)state;
    for (ambi_group *group = groups; group; group = group->next)
        begin_meeting(group, &leaving, group->intents, &group->farewell);
    while (groups) {
        for (ambi_group **link = &groups, *group; (group = *link);) {
            int done = 0, code = MPI_Test(&group->farewell, &done, MPI_STATUS_IGNORE);
            if (code != MPI_SUCCESS || (done && all_are_leaving(group))) {
                *link = group->next;
                continue;
            }
            if (done)
                begin_meeting(group, &leaving, group->intents, &group->farewell);
            link = &group->next;
        }
        nap(2e-4);
    }
    return MPI_SUCCESS;
}

static bool is_finalized(void) {
    int finalized = 0;
    MPI_Finalized(&finalized);
    return finalized;
}

static void leave(void) {
    if (finalizes && !is_finalized())
        MPI_Finalize();
}

static void abort_job(int status) {
    if (!is_finalized())
        MPI_Abort(MPI_COMM_WORLD, status);
}

/* Joining */

static const char *join(int *rank, int *size, bool *any_thread) {
    int initialized = 0, level = MPI_THREAD_SINGLE, key;
    if (is_finalized())
        return "MPI has been finalized";
    MPI_Initialized(&initialized);
    finalizes = !initialized;
    int code = initialized ? MPI_Query_thread(&level)
                           : MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    if (code != MPI_SUCCESS)
        return "MPI could not be initialized";
    *any_thread = level == MPI_THREAD_MULTIPLE;
    MPI_Request request;
    if ((code = await(MPI_Comm_idup(MPI_COMM_WORLD, &world, &request), &request, false)))
        return text_of(code);
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    MPI_Comm_rank(world, rank);
    MPI_Comm_size(world, size);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, say_farewell, &key, NULL);
    return text_of(MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL));
}

__attribute__((visibility("default"))) const ambi_transport ambi_transport_module = {
    AMBI_TRANSPORT_VERSION,
    join,
    leave,
    abort_job,
    open_group,
    meet,
    all_gather,
    broadcast,
    exchange,
};
