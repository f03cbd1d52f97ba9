#include "compiler/cache/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/blocking.h"
#include "base/containers.h"
#include "base/error.h"
#include "base/object.h"

/* Starting */

/* Ours, with messages in English. It belongs to the scope. */
static char **environment_for(const char *folder) {
    int count = 0, kept = 0;
    while (environ && environ[count])
        count++;
    char **settings = AMBI_TEMPORARY(char *, count + 3);
    if (!settings)
        return NULL;
    ambi_text temporary = {0};
    ambi_print(&temporary, "TMPDIR=%s", folder);
    settings[kept++] = (char *)ambi_text_finish(&temporary);
    settings[kept++] = "LC_ALL=C";
    for (int i = 0; i < count; i++)
        if (strncmp(environ[i], "TMPDIR=", 7) != 0 && strncmp(environ[i], "LC_ALL=", 7) != 0)
            settings[kept++] = environ[i];
    return settings;
}

/* In a group of its own, the child can be killed whole, and misses a Ctrl-C that its parent may
 * choose to outlive. A signal that the parent ignores or blocks would stay so in the child. */
static int isolate(posix_spawnattr_t *attributes) {
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_setsigdefault(attributes, &all);
    posix_spawnattr_setsigmask(attributes, &none);
    return posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF |
                                                    POSIX_SPAWN_SETSIGMASK);
}

/* Returns 0, or an error number. */
static int start(char *const *arguments, char *const *environment, int output, pid_t *child) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return error;
    if (!(error = posix_spawnattr_init(&attributes))) {
        if (!(error = isolate(&attributes)) &&
            !(error = posix_spawn_file_actions_adddup2(&actions, output, 1)) &&
            !(error = posix_spawn_file_actions_adddup2(&actions, output, 2)) &&
            !(error = posix_spawn_file_actions_addopen(&actions, 0, "/dev/null", O_RDONLY, 0)))
            error = posix_spawn(child, arguments[0], &actions, &attributes, arguments, environment);
        posix_spawnattr_destroy(&attributes);
    }
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

/* Listening */

typedef struct {
    struct pollfd pipe; /* its descriptor is -1 once it has been read to the end */
    ambi_outcome *outcome;
    size_t column;
    bool settled; /* the diagnosis tells of an error */
} listener;

static void note_output(listener *l, const char *text, ssize_t count) {
    char *line = l->outcome->diagnosis;
    for (ssize_t i = 0; i < count && !l->settled; i++) {
        if (text[i] == '\n') {
            l->settled = strstr(line, "error") != NULL;
            l->column = 0;
        } else if (l->column + 1 < sizeof l->outcome->diagnosis) {
            line[l->column++] = (char)(text[i] >= ' ' && text[i] <= '~' ? text[i] : '?');
            line[l->column] = '\0';
        }
    }
}

/* Returns whether there was any output. */
static bool listen_for(listener *l, int milliseconds) {
    char text[4096];
    if (poll(&l->pipe, 1, milliseconds) <= 0)
        return false;
    ssize_t count = read(l->pipe.fd, text, sizeof text);
    if (count == 0 || (count < 0 && errno != EINTR))
        l->pipe.fd = -1;
    note_output(l, text, count);
    return count > 0;
}

/* The end of the output does not tell that the child has ended, nor the reverse, since other
 * processes may have inherited the pipe. */
static void await(pid_t child, int output, int milliseconds, ambi_outcome *outcome) {
    enum { TICK_MILLISECONDS = 20, READS_TO_EMPTY_A_PIPE = 16 };
    listener l = {{output, POLLIN}, outcome};
    int64_t deadline = ambi_milliseconds() + milliseconds;
    while (waitpid(child, &outcome->status, WNOHANG) == 0) {
        outcome->timed_out = ambi_milliseconds() > deadline;
        if (outcome->timed_out || !ambi_ok()) {
            kill(-child, SIGKILL);
            while (waitpid(child, &outcome->status, 0) < 0 && errno == EINTR)
                continue;
            return;
        }
        listen_for(&l, l.pipe.fd < 0 ? 1 : TICK_MILLISECONDS);
        ambi_poll();
    }
    for (int i = 0; i < READS_TO_EMPTY_A_PIPE && listen_for(&l, 0); i++)
        continue;
}

ambi_outcome ambi_run_process(char *const *arguments, const char *folder, int milliseconds) {
    char **environment = environment_for(folder);
    int ends[2];
    if (!ambi_ok() || pipe2(ends, O_CLOEXEC) != 0)
        return (ambi_outcome){.error = ambi_ok() ? errno : ECANCELED};
    pid_t child = 0;
    ambi_outcome outcome = {.error = start(arguments, environment, ends[1], &child)};
    close(ends[1]);
    if (!outcome.error) {
        void *blocked = ambi_blocking_begin(INT64_MAX);
        await(child, ends[0], milliseconds, &outcome);
        ambi_blocking_end(blocked);
    }
    close(ends[0]);
    return outcome;
}
