#include "base/error.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

_Thread_local ambi_thread_context ambi_context;

static _Thread_local char error_message[AMBI_MESSAGE_SIZE];
static void (*_Atomic warning_handler)(const char *);

const char *ambi_version(void) {
    return AMBI_VERSION;
}

bool ambi_failed(void) {
    return !ambi_ok();
}

ambi_status ambi_take_error(const char **message) {
    ambi_status status = ambi_context.status;
    if (message)
        *message = status == AMBI_OK ? "" : error_message;
    ambi_context.status = AMBI_OK;
    return status;
}

void ambi_fail(ambi_status status, const char *format, ...) {
    if (!ambi_ok())
        return;
    char text[AMBI_MESSAGE_SIZE]; /* an argument may be the last message */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(error_message, text, strlen(text) + 1);
    ambi_context.status = status == AMBI_OK ? AMBI_RUNTIME_ERROR : status;
}

void ambi_explain(const char *format, ...) {
    size_t used = strlen(error_message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error_message + used, sizeof error_message - used, format, arguments);
    va_end(arguments);
}

void ambi_set_warning_handler(void (*handler)(const char *message)) {
    warning_handler = handler;
}

void ambi_warn(const char *format, ...) {
    char text[AMBI_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    void (*handler)(const char *) = warning_handler;
    if (handler)
        handler(text);
    else
        fprintf(stderr, "ambi: warning: %s\n", text);
}
