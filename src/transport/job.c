#include "transport/job.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/blocking.h"
#include "base/containers.h"
#include "base/error.h"
#include "base/home.h"
#include "base/memory.h"
#include "base/shared_objects.h"
#include "base/threads.h"
#include "tensor/sharding.h"

#define MODULE "ambi_transport_mpi.so"

static ambi_job job = {.size = 1};
static char failure[AMBI_MESSAGE_SIZE]; /* of joining, which is tried once */
static pid_t process;                   /* that was launched; a child of it is no rank */

/* The launcher */

/* The first of these variables that is set, as a number; or 0. */
static int number_in(const char *const *names) {
    for (; *names; names++) {
        const char *text = getenv(*names);
        if (text)
            return (int)ambi_max64(0, ambi_min64(strtoll(text, NULL, 10), INT_MAX));
    }
    return 0;
}

/* 0 if the launcher does not tell. */
static int launched_size(void) {
    int size = number_in((const char *[]){"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", NULL});
    return size ? size : getenv("PMIX_RANK") ? 0 : 1;
}

bool ambi_was_launched(void) {
    return launched_size() != 1;
}

/* Ending */

/* MPICH's launcher overlooks the failure of a rank that has not joined, unless a signal ends it,
 * and the others would wait for that rank. A rank has the launcher's socket; a subprocess has not.
 */
static bool must_be_seen_to_die(void) {
    struct stat facts;
    int descriptor = number_in((const char *[]){"PMI_FD", NULL});
    return descriptor && fstat(descriptor, &facts) == 0 && S_ISSOCK(facts.st_mode);
}

void ambi_abort_job(int status) {
    if (!ambi_was_launched() || getpid() != process || (!job.transport && !must_be_seen_to_die()))
        return;
    fflush(NULL);
    usleep(200000); /* for the launcher to pass on what this rank, and any like it, has written */
    if (job.transport) {
        job.transport->abort(status);
        return;
    }
    signal(SIGTERM, SIG_DFL);
    raise(SIGTERM);
}

static void end_with_job(int status, void *nothing) {
    static bool ended;
    (void)nothing;
    if (ended || getpid() != process)
        return;
    ended = true;
    if (status != 0)
        ambi_abort_job(status);
    else if (job.transport)
        job.transport->leave();
}

#ifndef __GLIBC__
static void end_without_status(void) {
    end_with_job(0, NULL);
}
#define on_exit(handler, argument) atexit(end_without_status)
#endif

__attribute__((constructor)) static void note_launch(void) {
    if (!ambi_was_launched())
        return;
    process = getpid();
    on_exit(end_with_job, NULL);
    /* Until the ranks have met, this is the best guess. */
    int neighbours =
        number_in((const char *[]){"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", NULL});
    ambi_share_cores(neighbours);
}

/* Joining */

/* Ranks that have the same cores of one host divide them. */
static const char *share_cores(void) {
    struct {
        char host[HOST_NAME_MAX + 1];
        cpu_set_t cores;
    } seat = {0};
    gethostname(seat.host, sizeof seat.host - 1);
    sched_getaffinity(0, sizeof seat.cores, &seat.cores);
    uint64_t own = ambi_hash(0, &seat, sizeof seat), *all = calloc((size_t)job.size, sizeof *all);
    const char *fault = all ? job.transport->meet(job.world, own, all, false) : "out of memory";
    int neighbours = 0;
    for (int rank = 0; rank < job.size && !fault; rank++)
        neighbours += all[rank] == own;
    ambi_share_cores(neighbours);
    free(all);
    return fault;
}

/* The caller frees it. */
static int64_t *every_rank(int size) {
    int64_t *ranks = calloc((size_t)size, sizeof *ranks);
    for (int rank = 0; ranks && rank < size; rank++)
        ranks[rank] = rank;
    return ranks;
}

static const char *open_world(void) {
    int64_t *ranks = every_rank(job.size);
    const char *fault = ranks ? job.transport->open(ranks, job.size, &job.world) : "out of memory";
    free(ranks);
    return fault ? fault : share_cores();
}

static const char *module_path(char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, "%s/" MODULE, ambi_home());
    return path;
}

bool ambi_has_transport(void) {
    char path[PATH_MAX];
    return access(module_path(path), R_OK) == 0;
}

static const ambi_transport *load_transport(void) {
    char path[PATH_MAX];
    /* An MPI library may have modules of its own, which look for its symbols. */
    void *module = ambi_open_shared_object(module_path(path), RTLD_GLOBAL);
    const ambi_transport *transport = module ? dlsym(module, AMBI_TRANSPORT_SYMBOL) : NULL;
    if (transport && transport->version == AMBI_TRANSPORT_VERSION)
        return transport;
    snprintf(failure, sizeof failure,
             "this process was started as one rank of several, but Ambi's MPI module cannot be "
             "loaded, so the ranks could not work together; install MPI with its headers, and then "
             "Ambi again (%.500s)",
             transport ? MODULE " is of another version" : dlerror());
    return NULL;
}

static void join_others(void) {
    const ambi_transport *transport = load_transport();
    if (!transport)
        return;
    int expected = launched_size();
    const char *fault = transport->join(&job.rank, &job.size, &job.any_thread);
    if (!fault && expected && job.size != expected) {
        snprintf(failure, sizeof failure,
                 "the launcher started %d ranks, but MPI knows of %d; use the mpiexec of the MPI "
                 "that Ambi was built with",
                 expected, job.size);
        return;
    }
    if (!fault) {
        job.transport = transport;
        process = getpid();
        on_exit(end_with_job, NULL); /* again, so as to come before the handlers of MPI */
        fault = open_world();
    }
    if (fault)
        snprintf(failure, sizeof failure, "cannot join the other ranks: %s", fault);
}

static void join(void) {
    if (ambi_was_launched())
        join_others();
    ambi_set_world(job.rank, job.size);
}

const ambi_job *ambi_join_job(void) {
    static const ambi_job alone = {.size = 1};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static _Atomic bool joined;
    if (!joined) {
        void *blocked = ambi_blocking_begin(INT64_MAX);
        pthread_once(&once, join);
        ambi_blocking_end(blocked);
        joined = true;
    }
    if (*failure)
        ambi_fail(AMBI_RUNTIME_ERROR, "%s", failure);
    return *failure ? &alone : &job;
}

int ambi_rank(void) {
    return ambi_join_job()->rank;
}

int ambi_world_size(void) {
    return ambi_join_job()->size;
}

/* Placements */

const ambi_placement *ambi_make_placement(ambi_device device, const int64_t *ranks,
                                          ambi_dims mesh) {
    int size = ambi_world_size();
    if (device != AMBI_CPU)
        ambi_fail(AMBI_VALUE_ERROR, "placement: %d is not a device", device);
    if (mesh.count < 1 || mesh.count > AMBI_MAX_MESH_AXES)
        ambi_fail(AMBI_VALUE_ERROR, "placement: a mesh has from 1 to %d axes, not %lld",
                  AMBI_MAX_MESH_AXES, (long long)mesh.count);
    int64_t count =
        ambi_check_shape("placement", &mesh) ? ambi_dim_product(mesh.at, mesh.count) : 0;
    if (count < 1 || !ranks)
        ambi_fail(AMBI_VALUE_ERROR, "placement: needs at least one rank");
    else if (count > size)
        ambi_fail(AMBI_VALUE_ERROR,
                  "placement: %lld ranks are named, but the job has %d; start it with mpiexec -n "
                  "%lld",
                  (long long)count, size, (long long)count);
    return ambi_ok() ? ambi_intern_placement(ranks, mesh) : NULL;
}

const ambi_placement *ambi_world_placement(void) {
    static const ambi_placement *_Atomic world;
    int size = ambi_world_size();
    int64_t *ranks = !world && ambi_ok() ? every_rank(size) : NULL;
    if (ranks)
        world = ambi_intern_placement(ranks, AMBI_DIMS(size));
    else if (!world)
        ambi_fail(AMBI_MEMORY_ERROR, "placement: out of memory");
    free(ranks);
    return ambi_ok() ? world : NULL;
}
