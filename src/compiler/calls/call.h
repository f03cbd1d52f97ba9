/* Calling a program, for a front end that keeps several captures of one function. */
#pragma once

#include <ambi/program.h>

/* Whether the arguments and the program's variables are as the traced code found them: dtypes,
 * shapes, conditions on symbols, gradient requests, and layouts where they matter. A difference is
 * no error; `reason`, unless NULL, receives text that names the first and belongs to the scope.
 * ambi_program_call is more lenient: it lets layouts differ, and gradient needs that the program
 * does not act on. */
bool ambi_program_accepts(const ambi_program *program, ambi_tensor *const *arguments, int count,
                          const char **reason);

/* ambi_program_call for arguments that were just accepted, or just traced with. The call is
 * recorded on the tape as the traced code would have been, whatever the present mode. */
void ambi_program_call_accepted(ambi_program *program, ambi_tensor *const *arguments,
                                ambi_tensor **results);

typedef struct {
    const char *backend, *name, *file; /* `file` is NULL if unknown */
    int line;
    int64_t count;
    double seconds;
} ambi_kernel_time;

/* Makes one call that is not recorded, with its writes and effects. Gives a row for each kernel
 * that ran, in the program's order. The rows belong to the scope, and need the program. */
const ambi_kernel_time *ambi_program_profile(ambi_program *program, ambi_tensor *const *arguments,
                                             int argument_count, int *row_count);
