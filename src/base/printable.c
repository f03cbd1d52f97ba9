#include "base/printable.h"

#include <stdio.h>
#include <string.h>

#define ESCAPE "\\x%02x"

int ambi_utf8_length(const char *text, int64_t available) {
    static const uint32_t smallest[] = {[2] = 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    if (available < 1 || bytes[0] < 0x80)
        return available >= 1;
    int length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || available < length)
        return 0;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    bool is_surrogate = code >= 0xd800 && code < 0xe000;
    return code < smallest[length] || code > 0x10ffff || is_surrogate ? 0 : length;
}

/* The length of the first character, or 0 if its first byte needs an escape. */
static int printable_length(const char *text, int64_t available) {
    const uint8_t *bytes = (const uint8_t *)text;
    int length = ambi_utf8_length(text, available);
    bool is_control =
        length && (bytes[0] < ' ' || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0));
    return is_control ? 0 : length;
}

/* Of the run of printable characters that `text` starts with, within its first `most` bytes. */
static int64_t printable_span(const char *text, int64_t most) {
    int64_t span = 0;
    for (int length; (length = printable_length(text + span, most - span));)
        span += length;
    return span;
}

bool ambi_is_printable(const char *text) {
    return !text[printable_span(text, (int64_t)strlen(text))];
}

ambi_label ambi_printable(const char *text, int64_t length) {
    ambi_label label = {{0}};
    size_t used = 0;
    int64_t at = 0;
    while (at < length && used + sizeof "\\x00..." <= sizeof label.chars) {
        int count = printable_length(text + at, length - at);
        if (count == 0) {
            used += (size_t)snprintf(label.chars + used, 5, ESCAPE, (uint8_t)text[at++]);
            continue;
        }
        memcpy(label.chars + used, text + at, (size_t)count);
        used += (size_t)count;
        at += count;
    }
    if (at < length)
        memcpy(label.chars + used, "...", sizeof "...");
    return label;
}

void ambi_print_escaped(ambi_text *text, const char *chars, const char *kept) {
    enum { LONGEST_RUN = 4096 };
    for (int64_t left = (int64_t)strlen(chars), run; left > 0; left -= run, chars += run) {
        run = printable_span(chars, left < LONGEST_RUN ? left : LONGEST_RUN);
        if (run)
            ambi_print(text, "%.*s", (int)run, chars);
        else
            ambi_print(text, strchr(kept, *chars) ? "%c" : ESCAPE, (uint8_t)*chars);
        run += !run;
    }
}
