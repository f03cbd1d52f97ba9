/* The C tests' harness. A test file runs its cases from main with RUN, and returns FINISH(). */
#pragma once

#include <math.h>
#include <stdio.h>
#include <string.h>

#include <ambi/base.h>

static int check_failures;

#define REPORT(...)                                                                                \
    (check_failures++, fprintf(stderr, "%s:%d: ", __FILE__, __LINE__),                             \
     fprintf(stderr, __VA_ARGS__), fputc('\n', stderr))

#define CHECK(condition) ((condition) ? 0 : REPORT("failed: %s", #condition))

/* The error is relative above 1, and absolute below. */
#define CHECK_CLOSE(actual, expected, tolerance)                                                   \
    do {                                                                                           \
        double actual_ = (actual), expected_ = (expected);                                         \
        if (!(fabs(actual_ - expected_) <= (tolerance)*fmax(1, fabs(expected_))))                  \
            REPORT("%s is %.17g, not %.17g", #actual, actual_, expected_);                         \
    } while (0)

/* Takes the pending error, which must be of this kind and mention `text`. */
#define CHECK_ERROR(status, text)                                                                  \
    do {                                                                                           \
        const char *message_;                                                                      \
        if (ambi_take_error(&message_) != (status) || !strstr(message_, text))                     \
            REPORT("expected %s with \"%s\", got \"%s\"", #status, text, message_);                \
    } while (0)

/* Runs a case in a scope of its own. It must leave no error pending. */
#define RUN(test)                                                                                  \
    do {                                                                                           \
        const char *message_;                                                                      \
        ambi_scope scope_ = ambi_scope_open();                                                     \
        (test)();                                                                                  \
        ambi_scope_close(scope_);                                                                  \
        if (ambi_take_error(&message_) != AMBI_OK)                                                 \
            REPORT("%s left an error: %s", #test, message_);                                       \
    } while (0)

#define FINISH() (check_failures != 0)
