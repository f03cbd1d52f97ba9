#include "compiler/cache/folders.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/error.h"
#include "base/object.h"

#define WORKSHOP "ambi-kernels.tmp."

enum {
    ABANDONED_SECONDS = 60 * 60, /* far beyond the compiler's time limit */
    WORKSHOP_BYTES = 1 << 20,
};

const char *ambi_path_in(const char *folder, const char *name) {
    ambi_text path = {0};
    ambi_print(&path, "%s/%s", folder, name);
    return ambi_text_finish(&path);
}

bool ambi_is_private(const struct stat *facts) {
    bool own_group = facts->st_gid == facts->st_uid; /* the custom of one group for each user */
    return facts->st_uid == geteuid() && !(facts->st_mode & S_IWOTH) &&
           (own_group || !(facts->st_mode & S_IWGRP));
}

static bool can_load_from(const char *folder) {
    struct statvfs volume;
    return statvfs(folder, &volume) == 0 && !(volume.f_flag & ST_NOEXEC);
}

/* The cache */

static const char *wanted_folder(void) {
    const char *chosen = getenv("AMBI_CACHE_DIR"), *xdg = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (chosen && *chosen)
        return ambi_path_in(chosen, "");
    if (xdg && *xdg == '/')
        return ambi_path_in(xdg, "ambi/");
    return home && *home == '/' ? ambi_path_in(home, ".cache/ambi/") : NULL;
}

const char *ambi_cache_folder(void) {
    char *wanted = (char *)wanted_folder(), *folder = AMBI_TEMPORARY(char, PATH_MAX);
    if (!wanted || !ambi_ok())
        return NULL;
    for (char *slash = strchr(wanted + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(wanted, 0700);
        *slash = '/';
    }
    struct stat facts;
    bool usable = realpath(wanted, folder) && stat(folder, &facts) == 0 &&
                  ambi_is_private(&facts) && can_load_from(folder);
    return usable ? folder : NULL;
}

typedef struct {
    ambi_entry_name name;
    time_t used;
    int64_t bytes;
} listed_entry;

static int most_recent_first(const void *a, const void *b) {
    time_t first = ((const listed_entry *)a)->used, second = ((const listed_entry *)b)->used;
    return (first < second) - (first > second);
}

static bool is_entry_name(const char *name) {
    return strspn(name, "0123456789abcdef") == AMBI_ENTRY_DIGITS &&
           !strcmp(name + AMBI_ENTRY_DIGITS, ".so");
}

void ambi_trim_cache(const char *cache) {
    DIR *listing = opendir(cache);
    if (!listing)
        return;
    AMBI_LIST(listed_entry) entries = {0};
    for (struct dirent *item; (item = readdir(listing));) {
        struct stat facts;
        if (!is_entry_name(item->d_name) ||
            fstatat(dirfd(listing), item->d_name, &facts, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        listed_entry entry = {.used = facts.st_mtime, .bytes = facts.st_size};
        memcpy(entry.name.chars, item->d_name, sizeof entry.name.chars);
        (void)AMBI_PUSH(entries, entry);
    }
    if (entries.count)
        qsort(entries.at, (size_t)entries.count, sizeof *entries.at, most_recent_first);
    int64_t bytes = 0;
    for (int i = 0; i < entries.count; i++)
        if ((bytes += entries.at[i].bytes) > AMBI_CACHE_BYTES)
            unlinkat(dirfd(listing), entries.at[i].name.chars, 0);
    free(entries.at);
    closedir(listing);
}

/* Workshops */

static int remove_one(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    (void)remove(path);
    return 0;
}

void ambi_remove_workshop(const char *workshop) {
    enum { MOST_OPEN = 4 };
    nftw(workshop, remove_one, MOST_OPEN, FTW_DEPTH | FTW_PHYS);
}

/* Those of processes that were killed. */
static void remove_abandoned_workshops(const char *folder) {
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (struct dirent *item; (item = readdir(listing));) {
        struct stat facts;
        if (!strncmp(item->d_name, WORKSHOP, strlen(WORKSHOP)) &&
            fstatat(dirfd(listing), item->d_name, &facts, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISDIR(facts.st_mode) && ambi_is_private(&facts) &&
            time(NULL) - facts.st_mtime > ABANDONED_SECONDS)
            ambi_remove_workshop(ambi_path_in(folder, item->d_name));
    }
    closedir(listing);
}

static bool has_room(const char *folder) {
    struct statvfs volume;
    return statvfs(folder, &volume) == 0 &&
           (volume.f_blocks == 0 || volume.f_bavail * volume.f_frsize >= WORKSHOP_BYTES);
}

static const char *open_workshop_in(const char *folder) {
    remove_abandoned_workshops(folder);
    char *workshop = (char *)ambi_path_in(folder, WORKSHOP "XXXXXX");
    errno = ENOSPC;
    return ambi_ok() && has_room(folder) ? mkdtemp(workshop) : NULL;
}

const char *ambi_open_workshop(const char *cache) {
    if (cache)
        return open_workshop_in(cache);
    const char *choices[] = {getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"}, *workshop = NULL;
    errno = EACCES;
    for (int i = 0; i < AMBI_COUNT(choices) && !workshop; i++)
        if (choices[i] && *choices[i] == '/' && can_load_from(choices[i]))
            workshop = open_workshop_in(choices[i]);
    return workshop;
}
