/* The library's side of the sticky error of <ambi/base.h>. */
#pragma once

#include "base/context.h"

#define AMBI_MESSAGE_SIZE 1024

static inline bool ambi_ok(void) {
    return __builtin_expect(ambi_context.status == AMBI_OK, 1);
}

/* Appends to the pending error's message. */
void ambi_explain(const char *format, ...) __attribute__((format(printf, 1, 2)));

void ambi_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));
