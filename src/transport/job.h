/* The job that this process is a rank of: joining it, and ending with it.
 *
 * A process joins when it first asks for its rank. It loads the transport only if a launcher says
 * that there are others. From then on it ends the whole job if it exits with a failure. */
#pragma once

#include <ambi/global.h>

#include "transport/transport.h"

typedef struct {
    int rank, size;
    const ambi_transport *transport; /* NULL for a single rank */
    ambi_group *world;
    bool any_thread;
} ambi_job;

/* Joins if need be. After an error it gives a job of one rank. */
const ambi_job *ambi_join_job(void);

/* Whether a launcher has started this process as one of several. It joins nothing. */
bool ambi_was_launched(void);

/* Whether the module is installed. It loads nothing. */
bool ambi_has_transport(void);

/* Ends every rank, if there are others. Otherwise it returns. */
void ambi_abort_job(int status);
