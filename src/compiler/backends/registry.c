#include "compiler/backends/registry.h"

#include <ambi/optimize.h>
#include <dirent.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/home.h"
#include "base/memory.h"
#include "base/printable.h"
#include "base/shared_objects.h"
#include "compiler/backends/loader.h"
#include "compiler/backends/plugin.h"
#include "compiler/native/native.h"

#define PREFIX "ambi_backend_"
#define SUFFIX ".so"

/* A list that threads add to without a lock, and that never shrinks. */
typedef struct entry {
    const ambi_backend *backend;
    struct entry *next;
} entry;

static entry *_Atomic entries;

static const ambi_backend *find_registered(const char *name) {
    for (const entry *e = entries; e; e = e->next)
        if (strcmp(e->backend->name, name) == 0)
            return e->backend;
    return NULL;
}

static bool is_listed(const char *name, const char *const *names) {
    while (names && *names && strcmp(*names, name) != 0)
        names++;
    return names && *names;
}

static void explain_names(const char *const *names) {
    for (int i = 0; names && names[i]; i++)
        ambi_explain("%s'%s'", i ? ", " : "", names[i]);
    ambi_explain("%s", names && *names ? "" : "none");
}

/* Registering */

/* `origin` names the backend before its own word can be trusted. */
static bool add_backend(const ambi_backend *backend, const char *origin) {
    if (backend->version != AMBI_BACKEND_VERSION)
        ambi_fail(AMBI_RUNTIME_ERROR,
                  "the backend '%s' (%s) was built for version %d of ambi/backend.h, and this Ambi "
                  "has version %d; build it again",
                  backend->name ? backend->name : "", origin, backend->version,
                  AMBI_BACKEND_VERSION);
    else if (!backend->name || !*backend->name)
        ambi_fail(AMBI_VALUE_ERROR, "a backend (%s) has no name", origin);
    else if (!ambi_is_printable(backend->name))
        ambi_fail(AMBI_VALUE_ERROR, "the name of the backend '%s' (%s) is not printable",
                  AMBI_NAME_TEXT(backend->name), origin);
    else if (backend->select ? !backend->compile || !backend->run : !backend->rewrite)
        ambi_fail(AMBI_VALUE_ERROR,
                  "the backend '%s' (%s) needs `select`, `compile` and `run`, or `rewrite`",
                  backend->name, origin);
    if (!ambi_ok() || !backend->name)
        return false;
    const ambi_backend *known = find_registered(backend->name);
    if (known == backend)
        return true;
    if (known || strcmp(backend->name, "native") == 0)
        ambi_fail(AMBI_VALUE_ERROR, "the backend '%s' (%s) has the name of another", backend->name,
                  origin);
    entry *added = ambi_ok() ? ambi_allocate(sizeof *added) : NULL;
    if (!added)
        return false;
    *added = (entry){backend, entries};
    while (!atomic_compare_exchange_weak(&entries, &added->next, added)) {
    }
    return true;
}

void ambi_backend_register(const ambi_backend *backend) {
    if (!backend)
        ambi_fail(AMBI_VALUE_ERROR, "backend_register: the backend is NULL");
    else if (ambi_ok())
        add_backend(backend, "registered");
}

const char *ambi_backend_load(const char *path) {
    if (!path)
        ambi_fail(AMBI_VALUE_ERROR, "backend_load: the path is NULL");
    void *library = path && ambi_ok() ? ambi_open_plugin(path) : NULL;
    if (!library)
        return NULL;
    const ambi_backend *backend = dlsym(library, "ambi_backend_plugin");
    if (!backend)
        ambi_fail(AMBI_RUNTIME_ERROR, "%s is no backend: it lacks the symbol ambi_backend_plugin",
                  path);
    if (backend && add_backend(backend, path))
        return backend->name;
    ambi_close_shared_object(library);
    return NULL;
}

/* Installed plug-ins */

typedef AMBI_LIST(const char *) name_list;

static void add_name(name_list *names, const char *name, size_t length) {
    ambi_text text = {0};
    ambi_print(&text, "%.*s", (int)length, name);
    name = ambi_text_finish(&text);
    for (int i = 0; i < names->count && ambi_ok(); i++)
        if (strcmp(names->at[i], name) == 0)
            return;
    (void)AMBI_PUSH(*names, name);
}

static void add_installed(name_list *names) {
    DIR *folder = opendir(ambi_home());
    for (const struct dirent *file; folder && (file = readdir(folder));) {
        const char *name = file->d_name + strlen(PREFIX), *end = strrchr(file->d_name, '.');
        if (strncmp(file->d_name, PREFIX, strlen(PREFIX)) == 0 && end && strcmp(end, SUFFIX) == 0)
            add_name(names, name, (size_t)(end - name));
    }
    if (folder)
        closedir(folder);
}

static int alphabetically(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char *const *ambi_backend_names(void) {
    static const char *const none[] = {NULL};
    name_list names = {0};
    add_name(&names, "native", strlen("native"));
    for (const entry *e = entries; e; e = e->next)
        add_name(&names, e->backend->name, strlen(e->backend->name));
    add_installed(&names);
    const char **sorted = ambi_ok() ? AMBI_TEMPORARY(const char *, names.count + 1) : NULL;
    if (sorted && names.at) {
        memcpy(sorted, names.at, (size_t)names.count * sizeof *sorted);
        qsort(sorted, (size_t)names.count, sizeof *sorted, alphabetically);
    }
    free(names.at);
    return sorted ? sorted : none;
}

bool ambi_require_backend(const char *name, const char *const *known) {
    if (!ambi_ok() || is_listed(name, known))
        return ambi_ok();
    ambi_fail(AMBI_VALUE_ERROR, "there is no backend '%s'; the known ones are ",
              AMBI_NAME_TEXT(name));
    explain_names(known);
    if (strcmp(name, "onednn") == 0)
        ambi_explain(". That one is built where CMake finds oneDNN 3: install it, for example with "
                     "`conda install -c conda-forge onednn`, and install Ambi again with "
                     "CMAKE_PREFIX_PATH set to its prefix");
    return false;
}

static const ambi_backend *find_backend(const char *name) {
    if (find_registered(name))
        return find_registered(name);
    if (!ambi_require_backend(name, ambi_backend_names()))
        return NULL;
    ambi_text path = {0};
    ambi_print(&path, "%s/" PREFIX "%s" SUFFIX, ambi_home(), name);
    const char *loaded = ambi_backend_load(ambi_text_finish(&path));
    if (loaded && strcmp(loaded, name) != 0)
        ambi_fail(AMBI_RUNTIME_ERROR, "the plug-in for the backend '%s' calls itself '%s'", name,
                  loaded);
    return ambi_ok() ? find_registered(name) : NULL;
}

/* Options */

/* `own` may be NULL. */
static bool check_options(const char *backend, const char *const *options, const char *const *own,
                          bool has_native_ones) {
    name_list known = {0};
    for (; own && *own; own++)
        (void)AMBI_PUSH(known, *own);
    for (own = ambi_native_options; has_native_ones && *own; own++)
        (void)AMBI_PUSH(known, *own);
    (void)AMBI_PUSH(known, NULL);
    for (; *options && ambi_ok(); options += 2) {
        if (!options[1]) {
            ambi_fail(AMBI_VALUE_ERROR, "the option '%s' has no value", AMBI_NAME_TEXT(*options));
        } else if (!is_listed(*options, known.at)) {
            ambi_fail(AMBI_VALUE_ERROR, "the backend '%s' has no option '%s'; it knows ", backend,
                      AMBI_NAME_TEXT(*options));
            explain_names(known.at);
        }
    }
    free(known.at);
    return ambi_ok();
}

ambi_target *ambi_find_target(const char *name, const char *const *options) {
    options = options ? options : (const char *const[]){NULL};
    if (strcmp(name, "native") == 0)
        return check_options(name, options, NULL, true) ? ambi_native_new(options) : NULL;
    const ambi_backend *backend = find_backend(name);
    return backend && check_options(name, options, backend->options, backend->after_native)
               ? ambi_plugin_target(backend, options)
               : NULL;
}
