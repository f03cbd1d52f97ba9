#include "base/capacity.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { PATH_SIZE = 1024 };

static FILE *open_in(const char *folder, const char *name) {
    char path[2 * PATH_SIZE];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path ? fopen(path, "re")
                                                                                 : NULL;
}

/* The number after `label` at the start of a line, or else `otherwise`, as for the word "max". */
static int64_t read_number(const char *folder, const char *name, const char *label,
                           int64_t otherwise) {
    FILE *file = open_in(folder, name);
    if (!file)
        return otherwise;
    char line[128], *start = line + strlen(label), *end = start;
    int64_t number = 0;
    while (end == start && fgets(line, sizeof line, file))
        if (strncmp(line, label, strlen(label)) == 0)
            number = strtoll(start, &end, 10);
    fclose(file);
    return end == start ? otherwise : number;
}

/* One version of control groups. */
typedef struct {
    const char *marker; /* what precedes the group's path in /proc/self/cgroup */
    const char *mount, *limit, *usage, *file_cache[2];
} hierarchy;

static const hierarchy hierarchies[] = {
    {"::", "/sys/fs/cgroup", "memory.max", "memory.current", {"active_file ", "inactive_file "}},
    {":memory:",
     "/sys/fs/cgroup/memory",
     "memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"total_active_file ", "total_inactive_file "}},
};

static int64_t room_in_group(const hierarchy *h, const char *folder) {
    int64_t limit = read_number(folder, h->limit, "", INT64_MAX);
    if (limit == INT64_MAX)
        return limit;
    int64_t used = read_number(folder, h->usage, "", 0);
    for (int i = 0; i < 2; i++)
        used -= read_number(folder, "memory.stat", h->file_cache[i], 0);
    return limit - ambi_min64(ambi_max64(used, 0), limit);
}

/* A container may see its own group at the mount point, under a path that does not exist there. */
static int64_t room_up_from(const hierarchy *h, const char *root, char *group) {
    int64_t room = INT64_MAX;
    for (char *cut = group + strcspn(group, "\n"); cut; cut = strrchr(group, '/')) {
        char folder[PATH_SIZE];
        *cut = '\0';
        if (snprintf(folder, sizeof folder, "%s%s%s", root, h->mount, group) < (int)sizeof folder)
            room = ambi_min64(room, room_in_group(h, folder));
    }
    return room;
}

static int64_t room_in_groups(const char *root) {
    FILE *file = open_in(root, "proc/self/cgroup");
    if (!file)
        return INT64_MAX;
    int64_t room = INT64_MAX;
    for (char line[PATH_SIZE]; fgets(line, sizeof line, file);) {
        for (const hierarchy *h = hierarchies; h < hierarchies + 2; h++) {
            char *marker = strstr(line, h->marker);
            if (marker)
                room = ambi_min64(room, room_up_from(h, root, marker + strlen(h->marker)));
        }
    }
    fclose(file);
    return room;
}

int64_t ambi_available_memory(const char *root) {
    int64_t kibibytes = read_number(root, "proc/meminfo", "MemAvailable:", -1);
    int64_t swap = 1024 * read_number(root, "proc/meminfo", "SwapFree:", 0);
    int64_t room = ambi_min64(kibibytes < 0 ? INT64_MAX : 1024 * kibibytes, room_in_groups(root));
    return room + ambi_min64(swap, INT64_MAX - room);
}
