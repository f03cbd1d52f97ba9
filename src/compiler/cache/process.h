/* Running another program to its end, with no shell, in such a way that it can be stopped. */
#pragma once

#include <ambi/base.h>

typedef struct {
    int error;           /* the number of the error that kept it from starting, or 0 */
    int status;          /* as from waitpid. It is lost, and so 0, if SIGCHLD is ignored. */
    bool timed_out;      /* and was killed */
    char diagnosis[256]; /* the first line that it printed about an error, or else the last line */
} ambi_outcome;

/* The program is `arguments[0]`, and its temporary files go in `folder`. If the wait is cancelled
 * or interrupted (base/blocking.h), which is an error, it is killed with its children. */
ambi_outcome ambi_run_process(char *const *arguments, const char *folder, int milliseconds);
