#include "base/error.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Thread_local ambi_thread_context ambi_context;

static void (*_Atomic warning_handler)(const char *);

/* A thread's message is on the heap, as all libraries loaded later share a small static TLS block.
 */
static pthread_key_t message_key;

__attribute__((constructor(101))) static void make_message_key(void) {
    pthread_key_create(&message_key, free);
}

/* NULL if there is no memory even for this. */
static char *thread_message(void) {
    char *message = pthread_getspecific(message_key);
    if (!message && (message = calloc(AMBI_MESSAGE_SIZE, 1)) &&
        pthread_setspecific(message_key, message) != 0) {
        free(message);
        return NULL;
    }
    return message;
}

const char *ambi_version(void) {
    return AMBI_VERSION;
}

bool ambi_failed(void) {
    return !ambi_ok();
}

ambi_status ambi_take_error(const char **message) {
    ambi_status status = ambi_context.status;
    const char *text = status == AMBI_OK ? "" : pthread_getspecific(message_key);
    if (message)
        *message = text ? text : "out of memory";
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
    char *message = thread_message();
    if (message)
        memcpy(message, text, strlen(text) + 1);
    ambi_context.status = status == AMBI_OK ? AMBI_RUNTIME_ERROR : status;
}

void ambi_explain(const char *format, ...) {
    char *message = pthread_getspecific(message_key);
    if (!message)
        return;
    size_t used = strlen(message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + used, AMBI_MESSAGE_SIZE - used, format, arguments);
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
