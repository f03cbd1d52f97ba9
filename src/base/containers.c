#include "base/containers.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/object.h"

bool ambi_list_grow(void *items, int *capacity, size_t size) {
    if (*capacity > INT_MAX / 2) {
        ambi_fail(AMBI_MEMORY_ERROR, "a list cannot grow beyond %d items", *capacity);
        return false;
    }
    int larger = *capacity ? 2 * *capacity : 8;
    void *memory;
    memcpy(&memory, items, sizeof memory);
    if (!(memory = ambi_reallocate(memory, (size_t)larger * size)))
        return false;
    memcpy(items, &memory, sizeof memory);
    *capacity = larger;
    return true;
}

static uint64_t mix(uint64_t x) {
    x = (x ^ (x >> 32)) * UINT64_C(0x9e3779b97f4a7c15);
    return x ^ (x >> 29);
}

uint64_t ambi_hash(uint64_t hash, const void *data, size_t bytes) {
    for (size_t done = 0; done < bytes; done += 8) {
        uint64_t word = 0;
        memcpy(&word, (const char *)data + done, bytes - done < 8 ? bytes - done : 8);
        hash = mix(mix(hash + bytes) ^ word);
    }
    return hash ? hash : 1;
}

static struct ambi_map_entry *find_entry(const ambi_map *map, uint64_t key) {
    uint64_t mask = (uint64_t)map->capacity - 1, i = mix(key) & mask;
    while (map->entries[i].key && map->entries[i].key != key)
        i = (i + 1) & mask;
    return &map->entries[i];
}

int ambi_map_get(const ambi_map *map, uint64_t key) {
    if (!map->count)
        return -1;
    const struct ambi_map_entry *entry = find_entry(map, key);
    return entry->key ? entry->value : -1;
}

static bool grow_map(ambi_map *map) {
    ambi_map larger = {.count = map->count, .capacity = map->capacity ? map->capacity : 16};
    if (!ambi_list_grow(&larger.entries, &larger.capacity, sizeof *larger.entries))
        return false;
    memset(larger.entries, 0, (size_t)larger.capacity * sizeof *larger.entries);
    for (int i = 0; i < map->capacity; i++)
        if (map->entries[i].key)
            *find_entry(&larger, map->entries[i].key) = map->entries[i];
    free(map->entries);
    *map = larger;
    return true;
}

bool ambi_map_set(ambi_map *map, uint64_t key, int value) {
    if (map->count >= map->capacity / 2 && !grow_map(map))
        return false;
    struct ambi_map_entry *entry = find_entry(map, key);
    map->count += !entry->key;
    *entry = (struct ambi_map_entry){key, value};
    return true;
}

void ambi_map_free(ambi_map *map) {
    free(map->entries);
    *map = (ambi_map){0};
}

struct ambi_arena_block {
    struct ambi_arena_block *previous;
    size_t capacity;
    char bytes[];
};

void *ambi_arena_new(ambi_arena *arena, size_t bytes) {
    enum { FIRST_BLOCK = 2048, LARGEST_BLOCK = 65536 };
    bytes = (bytes + 15) & ~(size_t)15;
    if (!arena->last || arena->used + bytes > arena->last->capacity) {
        size_t capacity = arena->last ? 2 * arena->last->capacity : FIRST_BLOCK;
        capacity = capacity < LARGEST_BLOCK ? capacity : LARGEST_BLOCK;
        capacity = capacity > bytes ? capacity : bytes;
        struct ambi_arena_block *block = ambi_allocate(sizeof *block + capacity);
        if (!block)
            return NULL;
        *block = (struct ambi_arena_block){arena->last, capacity};
        *arena = (ambi_arena){block, 0};
    }
    arena->used += bytes;
    return memset(arena->last->bytes + arena->used - bytes, 0, bytes);
}

void *ambi_arena_copy(ambi_arena *arena, const void *data, size_t bytes) {
    void *copy = ambi_arena_new(arena, bytes);
    return copy && bytes ? memcpy(copy, data, bytes) : copy;
}

void ambi_arena_free(ambi_arena *arena) {
    while (arena->last) {
        struct ambi_arena_block *block = arena->last;
        arena->last = block->previous;
        free(block);
    }
}

void ambi_print(ambi_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (text->length + length >= text->capacity) {
        size_t capacity = 2 * (text->length + length) + 64;
        char *chars = ambi_reallocate(text->chars, capacity);
        if (!chars)
            return;
        text->chars = chars;
        text->capacity = capacity;
    }
    va_start(arguments, format);
    vsnprintf(text->chars + text->length, length + 1, format, arguments);
    va_end(arguments);
    text->length += length;
}

const char *ambi_text_finish(ambi_text *text) {
    char *copy = AMBI_TEMPORARY(char, (int64_t)text->length + 1);
    if (copy && text->chars)
        memcpy(copy, text->chars, text->length);
    free(text->chars);
    *text = (ambi_text){0};
    return copy ? copy : "";
}
