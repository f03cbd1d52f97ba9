#include "compiler/cache/toolchain.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/instruction_sets.h"
#include "compiler/cache/process.h"

/* Generated code has no constructors and throws nothing, so it needs no start files or unwind
 * tables. */
#define FLAGS "-O2 -fPIC -shared -w -pipe -nostartfiles -fno-asynchronous-unwind-tables"

#define COMPLAIN(toolchain, ...)                                                                   \
    ((void)snprintf((toolchain)->complaint, sizeof(toolchain)->complaint, __VA_ARGS__), false)

enum { TIME_LIMIT_SECONDS = 300, FLAG_BYTES = 1024 };

static bool is_program(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode) && access(path, X_OK) == 0;
}

/* Links are not followed, since a compiler may act on the name that it is called by. */
static bool find_program(const char *name, int name_length, char path[PATH_MAX]) {
    if (memchr(name, '/', (size_t)name_length))
        return snprintf(path, PATH_MAX, "%.*s", name_length, name) < PATH_MAX && is_program(path);
    const char *folders = getenv("PATH");
    for (folders = folders ? folders : "/usr/bin:/bin"; *folders; folders += *folders == ':') {
        int length = (int)strcspn(folders, ":");
        if (length &&
            snprintf(path, PATH_MAX, "%.*s/%.*s", length, folders, name_length, name) < PATH_MAX &&
            is_program(path))
            return true;
        folders += length;
    }
    return false;
}

/* The program is the most words that name one, so its path may hold spaces. */
static bool find_command(ambi_toolchain *toolchain, const char *command) {
    for (int end = (int)strlen(command); end > 0; end--)
        if ((command[end] == ' ' || !command[end]) && find_program(command, end, toolchain->path))
            return snprintf(toolchain->arguments, sizeof toolchain->arguments, "%s",
                            command + end) < (int)sizeof toolchain->arguments;
    return false;
}

bool ambi_toolchain_find(ambi_toolchain *toolchain) {
    const char *chosen = getenv("AMBI_CC");
    toolchain->milliseconds = 1000 * TIME_LIMIT_SECONDS;
    if (chosen && *chosen)
        return find_command(toolchain, chosen) ||
               COMPLAIN(toolchain, "AMBI_CC is \"%.300s\", which is not a program", chosen);
    return find_command(toolchain, "cc") || find_command(toolchain, "gcc") ||
           find_command(toolchain, "clang") ||
           COMPLAIN(toolchain, "there is no cc, gcc or clang on PATH");
}

void ambi_toolchain_describe(const ambi_toolchain *toolchain, ambi_text *text) {
    char resolved[PATH_MAX];
    struct stat facts = {0};
    const char *path = realpath(toolchain->path, resolved) ? resolved : toolchain->path;
    stat(path, &facts);
    ambi_print(text, "%s%s %s %lld %lld.%ld\n", toolchain->path, toolchain->arguments, path,
               (long long)facts.st_size, (long long)facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec);
    ambi_print(text, "%s %s %s\n", ambi_instruction_set(), FLAGS, ambi_isa_flags());
}

typedef AMBI_LIST(char *) word_list;

/* The spaces in `text` are overwritten. */
static void add_words(word_list *words, char *text) {
    char *rest = NULL;
    for (char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        (void)AMBI_PUSH(*words, word);
}

static bool judge(ambi_toolchain *toolchain, const ambi_outcome *outcome, const char *output) {
    const char *path = toolchain->path;
    if (outcome->error == ENOMEM)
        ambi_fail(AMBI_MEMORY_ERROR, "there is not enough memory to start %s", path);
    if (outcome->error)
        return COMPLAIN(toolchain, "%.200s did not start: %s", path, strerror(outcome->error));
    if ((toolchain->timed_out = outcome->timed_out))
        return COMPLAIN(toolchain, "%.200s did not finish in %g seconds", path,
                        toolchain->milliseconds / 1e3);
    if (WIFSIGNALED(outcome->status))
        return COMPLAIN(toolchain, "%.200s was ended by signal %d", path,
                        WTERMSIG(outcome->status));
    const char *diagnosis = *outcome->diagnosis ? outcome->diagnosis : "it printed nothing";
    if (outcome->status != 0)
        return COMPLAIN(toolchain, "%.200s failed with status %d: %s", path,
                        WEXITSTATUS(outcome->status), diagnosis);
    return access(output, R_OK) == 0 ||
           COMPLAIN(toolchain, "%.200s made no output: %s", path, diagnosis);
}

/* `inputs` ends in NULL. `flags` come last, so they prevail over the user's. */
static bool run(ambi_toolchain *toolchain, const char *const *inputs, char *flags,
                const char *output, const char *workshop) {
    char arguments[sizeof toolchain->arguments];
    word_list words = {0};
    (void)AMBI_PUSH(words, toolchain->path);
    add_words(&words, memcpy(arguments, toolchain->arguments, sizeof arguments));
    for (; *inputs; inputs++)
        (void)AMBI_PUSH(words, (char *)*inputs);
    (void)AMBI_PUSH(words, "-o");
    (void)AMBI_PUSH(words, (char *)output);
    add_words(&words, flags);
    (void)AMBI_PUSH(words, NULL);
    ambi_outcome outcome = ambi_run_process(words.at, workshop, toolchain->milliseconds);
    free(words.at);
    return ambi_ok() && judge(toolchain, &outcome, output);
}

bool ambi_toolchain_compile(ambi_toolchain *toolchain, const char *source, const char *output,
                            const char *workshop) {
    char flags[FLAG_BYTES];
    snprintf(flags, sizeof flags, "-lm %s %s -DAMBI_SUFFIX=", FLAGS, ambi_isa_flags());
    return run(toolchain, (const char *[]){source, NULL}, flags, output, workshop);
}

bool ambi_toolchain_compile_portable(ambi_toolchain *toolchain, const char *source,
                                     const char *output, const char *workshop) {
    char objects[AMBI_ISA_COUNT][PATH_MAX];
    const char *inputs[AMBI_ISA_COUNT + 1] = {0};
    for (int isa = 0; isa < AMBI_ISA_COUNT; isa++) {
        const ambi_isa_description *set = &ambi_instruction_sets[isa];
        char flags[FLAG_BYTES];
        snprintf(flags, sizeof flags, "-c %s %s -DAMBI_SUFFIX=_%s", FLAGS, set->flags, set->name);
        if (snprintf(objects[isa], PATH_MAX, "%s/%s.o", workshop, set->name) >= PATH_MAX)
            return COMPLAIN(toolchain, "the path %.300s is too long", workshop);
        if (!run(toolchain, (const char *[]){source, NULL}, flags, objects[isa], workshop))
            return false;
        inputs[isa] = objects[isa];
    }
    return run(toolchain, inputs, (char[]){"-lm -s " FLAGS}, output, workshop);
}
