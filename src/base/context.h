/* The state that Ambi keeps for each thread. It is read several times per operation, so it is one
 * small struct in the static TLS block. */
#pragma once

#include <ambi/base.h>

typedef struct ambi_object ambi_object;

typedef struct {
    ambi_status status;
    bool no_grad;     /* recording is off */
    bool shapes_only; /* operations record history, and compute nothing */
    bool destroying;  /* ambi_release is draining `dying` */
    bool in_parallel; /* inside a parallel region */
    uint16_t locks;   /* how many of those of locks.h it holds */
    int region;       /* the number of the trace's open block (dispatch/region.h), or 0 */
    ambi_object *dying;
    ambi_object **owned; /* the scope stack */
    size_t owned_count, owned_capacity;
    void (*team)(int, void (*)(int)); /* see threads.h */
    struct ambi_trace *trace;
    struct ambi_symbols *symbols; /* those of the program being traced */
} ambi_thread_context;

extern _Thread_local ambi_thread_context ambi_context __attribute__((tls_model("initial-exec")));
