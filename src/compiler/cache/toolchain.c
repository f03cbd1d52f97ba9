#include "compiler/cache/toolchain.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/instruction_sets.h"

/* Generated code has no constructors and throws nothing, so it needs no start files or unwind
 * tables. */
#define FLAGS "-O2 -fPIC -shared -w -pipe -nostartfiles -fno-asynchronous-unwind-tables"

#define COMPLAIN(toolchain, ...)                                                                   \
    ((void)snprintf((toolchain)->complaint, sizeof(toolchain)->complaint, __VA_ARGS__), false)

static bool is_program(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode) && access(path, X_OK) == 0;
}

/* Links are not followed, since a compiler may act on the name that it is called by. */
static bool find_program(const char *name, char path[PATH_MAX]) {
    if (strchr(name, '/'))
        return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && is_program(path);
    const char *folders = getenv("PATH");
    for (folders = folders ? folders : "/usr/bin:/bin"; *folders; folders += *folders == ':') {
        int length = (int)strcspn(folders, ":");
        if (length && snprintf(path, PATH_MAX, "%.*s/%s", length, folders, name) < PATH_MAX &&
            is_program(path))
            return true;
        folders += length;
    }
    return false;
}

bool ambi_toolchain_find(ambi_toolchain *toolchain) {
    const char *chosen = getenv("AMBI_CC");
    if (chosen && *chosen)
        return find_program(chosen, toolchain->path) ||
               COMPLAIN(toolchain, "AMBI_CC is \"%.300s\", which is not a program", chosen);
    return find_program("cc", toolchain->path) || find_program("gcc", toolchain->path) ||
           find_program("clang", toolchain->path) ||
           COMPLAIN(toolchain, "there is no cc, gcc or clang on PATH");
}

void ambi_toolchain_describe(const ambi_toolchain *toolchain, ambi_text *text) {
    char resolved[PATH_MAX];
    struct stat facts = {0};
    const char *path = realpath(toolchain->path, resolved) ? resolved : toolchain->path;
    stat(path, &facts);
    ambi_print(text, "%s %s %lld %lld.%ld\n", toolchain->path, path, (long long)facts.st_size,
               (long long)facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec);
    ambi_print(text, "%s %s %s\n", ambi_instruction_set(), FLAGS, ambi_isa_flags());
}

/* Returns 0, or an error number. */
static int start(char *const *arguments, const char *log, pid_t *child) {
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return error;
    if (!(error = posix_spawn_file_actions_addopen(&actions, 0, "/dev/null", O_RDONLY, 0)) &&
        !(error = posix_spawn_file_actions_addopen(&actions, 1, log, O_WRONLY | O_CREAT | O_TRUNC,
                                                   0600)) &&
        !(error = posix_spawn_file_actions_adddup2(&actions, 1, 2)))
        error = posix_spawn(child, arguments[0], &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

/* Stores the first line of the log that tells of an error, or else its last line. */
static void read_diagnosis(const char *log, char *line, int size) {
    FILE *file = fopen(log, "re");
    if (!file)
        return;
    while (fgets(line, size, file) && !strstr(line, "error"))
        continue;
    line[strcspn(line, "\n")] = '\0';
    fclose(file);
}

/* `inputs` ends in NULL. `flags` are separated by spaces, and are overwritten. */
static bool run(ambi_toolchain *toolchain, const char *const *inputs, char *flags,
                const char *output, const char *log) {
    char *arguments[64] = {toolchain->path}, *rest = NULL;
    int count = 1;
    while (*inputs)
        arguments[count++] = (char *)*inputs++;
    arguments[count++] = "-o";
    arguments[count++] = (char *)output;
    for (char *flag = strtok_r(flags, " ", &rest); flag && count < AMBI_COUNT(arguments) - 1;
         flag = strtok_r(NULL, " ", &rest))
        arguments[count++] = flag;

    pid_t child = 0;
    int error = start(arguments, log, &child);
    if (error)
        return COMPLAIN(toolchain, "%.200s did not start: %s", toolchain->path, strerror(error));
    /* In a process that ignores SIGCHLD the status is lost, and only the output tells. */
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (status == 0 && access(output, R_OK) == 0)
        return true;
    if (WIFSIGNALED(status))
        return COMPLAIN(toolchain, "%.200s was ended by signal %d", toolchain->path,
                        WTERMSIG(status));
    char diagnosis[256] = "it printed nothing";
    read_diagnosis(log, diagnosis, sizeof diagnosis);
    return COMPLAIN(toolchain, "%.200s failed with status %d: %s", toolchain->path,
                    WEXITSTATUS(status), diagnosis);
}

enum { FLAG_BYTES = 1024 };

bool ambi_toolchain_compile(ambi_toolchain *toolchain, const char *source, const char *output,
                            const char *log) {
    char flags[FLAG_BYTES];
    snprintf(flags, sizeof flags, "-lm %s %s -DAMBI_SUFFIX=", FLAGS, ambi_isa_flags());
    return run(toolchain, (const char *[]){source, NULL}, flags, output, log);
}

bool ambi_toolchain_compile_portable(ambi_toolchain *toolchain, const char *source,
                                     const char *output, const char *log) {
    char objects[AMBI_ISA_COUNT][PATH_MAX];
    const char *inputs[AMBI_ISA_COUNT + 1] = {0};
    for (int isa = 0; isa < AMBI_ISA_COUNT; isa++) {
        const ambi_isa_description *set = &ambi_instruction_sets[isa];
        char flags[FLAG_BYTES];
        snprintf(flags, sizeof flags, "-c %s %s -DAMBI_SUFFIX=_%s", FLAGS, set->flags, set->name);
        if (snprintf(objects[isa], PATH_MAX, "%s.%s.o", output, set->name) >= PATH_MAX)
            return COMPLAIN(toolchain, "the path %.300s is too long", output);
        if (!run(toolchain, (const char *[]){source, NULL}, flags, objects[isa], log))
            return false;
        inputs[isa] = objects[isa];
    }
    return run(toolchain, inputs, (char[]){"-lm -s " FLAGS}, output, log);
}
