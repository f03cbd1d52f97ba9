/* Reading JSON piece by piece, with no tree, and writing its strings.
 *
 * After an error every function gives a harmless value, and every loop over items ends. */
#pragma once

#include "base/containers.h"
#include "io/file.h"

enum { AMBI_DEEPEST_JSON = 64 };

typedef struct {
    const ambi_file *file;
    const char *at, *end; /* within the file */
    ambi_arena *arena;    /* for strings */
    bool opened;          /* the last thing read was an opening bracket */
} ambi_json;

/* Reads `bracket`, which is '{' or '['. */
void ambi_json_open(ambi_json *json, char bracket);

/* Move to the next value of an open array or object, or else read its closing bracket. */
bool ambi_json_item(ambi_json *json);
const char *ambi_json_key(ambi_json *json); /* NULL at the end */

const char *ambi_json_string(ambi_json *json); /* valid UTF-8, with no NUL */
int64_t ambi_json_size(ambi_json *json);       /* an integer from 0 to INT64_MAX */
bool ambi_json_null(ambi_json *json);          /* reads `null` if that comes next */
void ambi_json_skip(ambi_json *json);          /* any value */
void ambi_json_finish(ambi_json *json);        /* fails unless only spaces are left */

void ambi_print_json_string(ambi_text *text, const char *string);
