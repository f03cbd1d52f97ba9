/* Growable lists, a hash map, an arena and a text builder. A zeroed one is empty. Running out of
 * memory records the error and leaves the container as it was. */
#pragma once

#include <ambi/base.h>

#define AMBI_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Lists. Release one with free(list.at). */

#define AMBI_LIST(type)                                                                            \
    struct {                                                                                       \
        type *at;                                                                                  \
        int count, capacity;                                                                       \
    }

bool ambi_list_grow(void *items, int *capacity, size_t size);

/* Appends, and says whether it could. The item must not refer to the list. */
#define AMBI_PUSH(list, ...)                                                                       \
    ((((list).at && (list).count < (list).capacity) ||                                             \
      ambi_list_grow(&(list).at, &(list).capacity, sizeof(__typeof__(*(list).at)))) &&             \
     ((list).at[(list).count++] = (__VA_ARGS__), true))

/* A map from non-zero keys, such as addresses or hashes, to non-negative integers. */

typedef struct {
    struct ambi_map_entry {
        uint64_t key;
        int value;
    } * entries;
    int count, capacity;
} ambi_map;

int ambi_map_get(const ambi_map *map, uint64_t key); /* -1 if absent */
bool ambi_map_set(ambi_map *map, uint64_t key, int value);
void ambi_map_free(ambi_map *map);

/* Folds `bytes` into `hash`. Never returns 0. Not for data chosen by an adversary. */
uint64_t ambi_hash(uint64_t hash, const void *data, size_t bytes);

/* An arena of zeroed memory that is freed all at once. */

typedef struct {
    struct ambi_arena_block *last;
    size_t used;
} ambi_arena;

void *ambi_arena_new(ambi_arena *arena, size_t bytes);
void *ambi_arena_copy(ambi_arena *arena, const void *data, size_t bytes);
void ambi_arena_free(ambi_arena *arena);

/* Text. `chars` is NULL until something is printed. Release it with free(text.chars). */

typedef struct {
    char *chars;
    size_t length, capacity;
} ambi_text;

void ambi_print(ambi_text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Frees `text`, and returns a copy that belongs to the innermost scope. */
const char *ambi_text_finish(ambi_text *text);
