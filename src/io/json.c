#include "io/json.h"

#include <string.h>

static bool expected(const ambi_json *json, const char *what) {
    return ambi_file_fail(json->file, "its JSON is damaged: %s should come at byte %lld", what,
                          (long long)(json->at - (const char *)json->file->data));
}

/* The next character that is no space; 0 at the end, and after an error. */
static char peek(ambi_json *json) {
    while (json->at < json->end && *json->at && strchr(" \t\n\r", *json->at))
        json->at++;
    return (char)(json->at < json->end && ambi_ok() ? *json->at : '\0');
}

static bool accept(ambi_json *json, const char *word) {
    size_t length = strlen(word);
    if (!peek(json) || (size_t)(json->end - json->at) < length ||
        memcmp(json->at, word, length) != 0)
        return false;
    json->at += length;
    return true;
}

static bool require(ambi_json *json, char c) {
    return accept(json, (char[]){c, '\0'}) || expected(json, (char[]){'\'', c, '\'', '\0'});
}

/* Arrays and objects */

void ambi_json_open(ambi_json *json, char bracket) {
    json->opened = require(json, bracket);
}

static bool advance(ambi_json *json, const char *closing) {
    bool first = json->opened;
    json->opened = false;
    return ambi_ok() && !accept(json, closing) && (first || require(json, ','));
}

bool ambi_json_item(ambi_json *json) {
    return advance(json, "]");
}

const char *ambi_json_key(ambi_json *json) {
    if (!advance(json, "}"))
        return NULL;
    const char *key = ambi_json_string(json);
    return require(json, ':') ? key : NULL;
}

/* Strings */

/* The number in an escape such as \u00e9, or -1. */
static int32_t read_code_unit(ambi_json *json, const char *end) {
    if (end - json->at < 6 || json->at[0] != '\\' || json->at[1] != 'u')
        return -1;
    int32_t code = 0;
    for (int i = 2; i < 6; i++) {
        int c = (uint8_t)json->at[i], letter = (c | 0x20) - 'a';
        if ((c < '0' || c > '9') && (letter < 0 || letter > 5))
            return -1;
        code = code * 16 + (c <= '9' ? c - '0' : 10 + letter);
    }
    json->at += 6;
    return code;
}

/* The character that an escape stands for, or a number below 1. */
static int32_t read_escape(ambi_json *json, const char *end) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = memchr(letters, json->at[1], sizeof letters - 1);
    if (letter) {
        json->at += 2;
        return meanings[letter - letters];
    }
    int32_t code = read_code_unit(json, end);
    if (code < 0xd800 || code >= 0xe000)
        return code;
    int32_t low = code < 0xdc00 ? read_code_unit(json, end) : -1;
    return low >= 0xdc00 && low < 0xe000 ? 0x10000 + (code - 0xd800) * 1024 + (low - 0xdc00) : -1;
}

static int encode_utf8(int32_t code, char *to) {
    static const uint8_t leads[] = {[2] = 0xc0, 0xe0, 0xf0};
    int length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (int i = length - 1; i > 0; i--, code >>= 6)
        to[i] = (char)(0x80 | (code & 0x3f));
    to[0] = (char)(leads[length] | code);
    return length;
}

/* Moves one character to `to`. Returns its length there, or 0 if it is not allowed. */
static int read_character(ambi_json *json, const char *end, char *to) {
    if (*json->at == '\\') {
        int32_t code = read_escape(json, end);
        return code > 0 ? encode_utf8(code, to) : 0;
    }
    int length = (uint8_t)*json->at < ' ' ? 0 : ambi_utf8_length(json->at, end - json->at);
    memcpy(to, json->at, (size_t)length);
    json->at += length;
    return length;
}

/* Reads an opening quotation mark, and returns where the closing one is, or NULL. */
static const char *open_string(ambi_json *json) {
    if (!require(json, '"'))
        return NULL;
    for (int64_t i = 0; i < json->end - json->at; i += json->at[i] == '\\' ? 2 : 1)
        if (json->at[i] == '"')
            return json->at + i;
    json->at = json->end;
    expected(json, "the end of a string");
    return NULL;
}

const char *ambi_json_string(ambi_json *json) {
    const char *end = open_string(json);
    char *string = end ? ambi_arena_new(json->arena, (size_t)(end - json->at) + 1) : NULL;
    if (!string)
        return "";
    for (char *to = string; json->at < end;) {
        int length = read_character(json, end, to);
        if (!length) {
            expected(json, "a Unicode character other than NUL");
            return "";
        }
        to += length;
    }
    json->at++;
    return string;
}

void ambi_print_json_string(ambi_text *text, const char *string) {
    ambi_print(text, "\"");
    while (*string) {
        int plain = 0;
        while (plain < 4096 && (uint8_t)string[plain] >= ' ' && !strchr("\"\\", string[plain]))
            plain++;
        if (plain)
            ambi_print(text, "%.*s", plain, string);
        else
            ambi_print(text, *string < ' ' ? "\\u%04x" : "\\%c", *string);
        string += plain ? plain : 1;
    }
    ambi_print(text, "\"");
}

/* Other values */

static bool is_at(const ambi_json *json, const char *characters) {
    return json->at < json->end && *json->at && strchr(characters, *json->at);
}

int64_t ambi_json_size(ambi_json *json) {
    bool valid = peek(json) && is_at(json, "0123456789");
    const char *start = json->at;
    int64_t size = 0;
    for (; valid && is_at(json, "0123456789"); json->at++)
        valid = !__builtin_mul_overflow(size, 10, &size) &&
                !__builtin_add_overflow(size, *json->at - '0', &size);
    if (valid && !is_at(json, ".eE"))
        return size;
    json->at = start;
    expected(json, "a size, which is an integer from 0 to 2^63 - 1,");
    return 0;
}

bool ambi_json_null(ambi_json *json) {
    return accept(json, "null");
}

static void skip_string(ambi_json *json) {
    const char *end = open_string(json);
    if (end)
        json->at = end + 1;
}

static void skip_value(ambi_json *json, int depth) {
    char next = peek(json);
    if ((next == '[' || next == '{') && depth == AMBI_DEEPEST_JSON) {
        ambi_file_fail(json->file, "its JSON is nested deeper than the limit of %d", depth);
    } else if (next == '[' || next == '{') {
        ambi_json_open(json, next);
        while (advance(json, next == '[' ? "]" : "}")) {
            if (next == '{') {
                skip_string(json);
                require(json, ':');
            }
            skip_value(json, depth + 1);
        }
    } else if (next == '"') {
        skip_string(json);
    } else if (is_at(json, "-0123456789")) {
        while (is_at(json, "+-.0123456789eE"))
            json->at++;
    } else if (!accept(json, "true") && !accept(json, "false") && !accept(json, "null")) {
        expected(json, "a value");
    }
}

void ambi_json_skip(ambi_json *json) {
    skip_value(json, 0);
}

void ambi_json_finish(ambi_json *json) {
    peek(json);
    if (json->at != json->end)
        expected(json, "its end");
}
