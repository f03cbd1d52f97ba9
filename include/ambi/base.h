/* Errors, ownership and threads: the rules that every other header relies on.
 *
 * Errors are sticky. The first failure is recorded for the calling thread, and a function that
 * should return a tensor returns a poison one. Until ambi_take_error, every call is a no-op, writes
 * included, and queries on poison are safe, so a whole computation needs one check at its end.
 *
 * Functions borrow their arguments. A result belongs to the calling thread's innermost scope, and
 * lives until that closes unless it is retained. */
#ifndef AMBI_BASE_H
#define AMBI_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* For these headers alone. */
#ifdef __cplusplus
#define AMBI_BEGIN_API                                                                             \
    extern "C" {                                                                                   \
    _Pragma("GCC visibility push(default)")
#define AMBI_END_API                                                                               \
    _Pragma("GCC visibility pop")                                                                  \
    }
#else
#define AMBI_BEGIN_API _Pragma("GCC visibility push(default)")
#define AMBI_END_API _Pragma("GCC visibility pop")
#endif

AMBI_BEGIN_API

typedef struct ambi_tensor ambi_tensor; /* an object; see tensor.h */

/* Of the library that is running, such as "0.1.0". */
const char *ambi_version(void);

/* Errors */

/* Later versions may add kinds, so take anything but AMBI_OK for a failure. */
typedef enum {
    AMBI_OK,
    AMBI_VALUE_ERROR,
    AMBI_TYPE_ERROR,
    AMBI_INDEX_ERROR,
    AMBI_AXIS_ERROR,
    AMBI_OVERFLOW_ERROR,
    AMBI_ZERO_DIVISION_ERROR,
    AMBI_MEMORY_ERROR,
    AMBI_RUNTIME_ERROR,
    AMBI_CONVERSION_ERROR, /* the code has no meaning as a static program */
    AMBI_CALLBACK_ERROR,   /* a function supplied by the caller failed */
    AMBI_OS_ERROR,         /* the system refused; see ambi_os_error in files.h */
    AMBI_CANCELLED_ERROR,  /* see cancel.h */
} ambi_status;

/* Whether this thread has an error pending. */
bool ambi_failed(void);

/* Clears the error and returns it. `message` may be NULL; the text lasts until the next failure. */
ambi_status ambi_take_error(const char **message);

/* Records an error, unless one is pending. */
void ambi_fail(ambi_status status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Warnings go to standard error until a handler is set. NULL restores that. */
void ambi_set_warning_handler(void (*handler)(const char *message));

/* Ownership. An object is of an opaque type, other than a placement; NULL is ignored. */

/* A mark on the calling thread's stack of results. Scopes nest. */
typedef size_t ambi_scope;
ambi_scope ambi_scope_open(void);

/* Releases everything made since `scope` was opened. */
void ambi_scope_close(ambi_scope scope);

/* Closes `scope` and hands `result` to the scope around it. */
ambi_tensor *ambi_scope_return(ambi_scope scope, ambi_tensor *result);

/* Releases a scope's hold on `object` now. */
void ambi_drop(void *object);

/* Keeps `object` beyond its scope, until a matching ambi_release. Returns `object`. */
void *ambi_retain(void *object);
void ambi_release(void *object);

/* Threads and instruction sets */

/* The default is AMBI_NUM_THREADS, or else the cores that affinity and cgroup limits allow. The
 * ranks of a job (global.h) divide the cores that they have in common. */
void ambi_set_num_threads(int count);
int ambi_get_num_threads(void);

/* "baseline", "avx2", "avx512" or "neon": the best that the CPU has and AMBI_ISA allows. */
const char *ambi_instruction_set(void);

AMBI_END_API
#endif
