/* Names from users and files, made fit for a terminal. Each byte of a control character, or of
 * invalid UTF-8, is shown as an escape such as \x1b. */
#pragma once

#include "base/containers.h"

/* Text for messages. It lasts to the end of the full expression. */
typedef struct {
    char chars[256];
} ambi_label;

/* The length of the valid UTF-8 sequence that `text` starts with, or 0. */
int ambi_utf8_length(const char *text, int64_t available);

/* Whether nothing in it needs an escape. */
bool ambi_is_printable(const char *text);

/* With escapes, and cut short if need be. */
ambi_label ambi_printable(const char *text, int64_t length);
#define AMBI_NAME_TEXT(name) (ambi_printable(name, (int64_t)__builtin_strlen(name)).chars)

/* Prints all of `chars`, with escapes but for the control characters in `kept`. */
void ambi_print_escaped(ambi_text *text, const char *chars, const char *kept);
