/* The kernel cache. A script that stands in for the compiler counts its runs. */
#include <ambi/cancel.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "compiler/cache/folders.h"
#include "compiler/cache/library.h"
#include "compiler/cache/toolchain.h"

static char root[] = "/tmp/ambi test XXXXXX", last_warning[1024];
static int warnings;

static void note_warning(const char *message) {
    warnings++;
    snprintf(last_warning, sizeof last_warning, "%s", message);
}

/* In place of the system's, since a test cannot count on the right to mount. */
int statvfs(const char *restrict path, struct statvfs *restrict volume) { // NOLINT
    *volume = (struct statvfs){.f_frsize = 4096,
                               .f_blocks = 1 << 20,
                               .f_bavail = strstr(path, "no room") ? 1 : 1 << 20,
                               .f_flag = strstr(path, "noexec") ? ST_NOEXEC : 0};
    return access(path, F_OK);
}

static void write_script(const char *path, const char *body) {
    FILE *file = fopen(path, "we");
    fprintf(file, "#!/bin/sh\n%s\n", body);
    fclose(file);
    chmod(path, 0700);
    setenv("AMBI_CC", path, 1);
}

/* Gives the case an empty cache, and a count of runs that starts at 0. */
static void use_folder(const char *folder) {
    write_script("./counting cc", "printf x >> runs; exec \"$REAL_COMPILER\" \"$@\"");
    setenv("AMBI_CACHE_DIR", folder, 1);
    unlink("runs");
}

static long runs(void) {
    struct stat facts;
    return stat("runs", &facts) == 0 ? facts.st_size : 0;
}

/* Counts the matching files, and stores the path of the first if asked to. */
static size_t find(const char *pattern, char first[PATH_MAX]) {
    glob_t found = {0};
    size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    if (count && first)
        snprintf(first, PATH_MAX, "%s", found.gl_pathv[0]);
    globfree(&found);
    return count;
}

/* Whether a function that adds `addend` can be built, and does. It needs libm. */
static bool works(int addend) {
    char source[128];
    snprintf(source, sizeof source, "double f(double x) { return __builtin_cbrt(x) + %d; }",
             addend);
    ambi_scope scope = ambi_scope_open();
    ambi_library *library = ambi_library_build(source);
    double (*function)(double) = (double (*)(double))ambi_library_function(library, "f");
    bool right = function && function(8) == 2 + addend && !ambi_library_function(library, "g");
    ambi_scope_close(scope);
    return right;
}

static void source_and_compiler_are_the_key(void) {
    use_folder("new/deep cache");
    CHECK(works(1) && works(1) && runs() == 1);
    CHECK(works(2) && runs() == 2);
    use_folder("new/deep cache");
    write_script("./counting cc", "printf x >> runs;  exec \"$REAL_COMPILER\" \"$@\"");
    CHECK(works(1) && runs() == 1);
    CHECK(find("new/deep cache/*", NULL) == 3);
    CHECK(strstr(ambi_cache_folder(), "/new/deep cache"));
    CHECK(!strcmp(ambi_library_compiler(), "./counting cc"));
}

static void a_damaged_or_colliding_entry_is_rebuilt(void) {
    char entry[PATH_MAX], other[PATH_MAX];
    use_folder("other");
    CHECK(works(2) && find("other/*", other) == 1);
    setenv("AMBI_CACHE_DIR", "damaged", 1);
    CHECK(works(1) && find("damaged/*", entry) == 1);
    CHECK(truncate(entry, 5000) == 0 && works(1) && runs() == 3);
    int file = open(entry, O_WRONLY | O_CLOEXEC);
    CHECK(pwrite(file, "oops", 4, 4100) == 4 && works(1) && runs() == 4);
    close(file);
    CHECK(rename(other, entry) == 0 && works(1) && runs() == 5);
    CHECK(works(1) && runs() == 5);
    CHECK(truncate(entry, 0) == 0 && works(1) && runs() == 6);
    CHECK(chmod(entry, 0602) == 0 && works(1) && runs() == 7);
    CHECK(rename(entry, "moved") == 0 && symlink("../moved", entry) == 0);
    CHECK(works(1) && runs() == 8);
    CHECK(unlink(entry) == 0 && mkfifo(entry, 0600) == 0 && works(1) && runs() == 9);
    CHECK(works(1) && runs() == 9);
}

static void an_unfit_folder_is_not_loaded_from(void) {
    use_folder("unfit");
    CHECK(works(1));
    CHECK(chmod("unfit", 0777) == 0 && !ambi_cache_folder() && works(1) && runs() == 2);
    CHECK(chmod("unfit", 0700) == 0 && works(1) && runs() == 2);
    CHECK(rename("unfit", "noexec") == 0 && setenv("AMBI_CACHE_DIR", "noexec", 1) == 0);
    CHECK(!ambi_cache_folder() && works(1) && runs() == 3);
    CHECK(rename("noexec", "unfit") == 0 && setenv("AMBI_CACHE_DIR", "unfit", 1) == 0);
    if (chown("unfit", geteuid() + 1, getegid()) == 0)
        CHECK(!ambi_cache_folder() && works(1) && runs() == 4);
    setenv("AMBI_CACHE_DIR", "runs/below a file", 1);
    CHECK(!ambi_cache_folder() && works(1));
    CHECK(find("ambi-kernels.tmp.*", NULL) == 0);
}

static void a_full_or_read_only_folder_is_still_loaded_from(void) {
    use_folder("roomy");
    CHECK(works(1) && rename("roomy", "no room") == 0);
    setenv("AMBI_CACHE_DIR", "no room", 1);
    CHECK(works(1) && runs() == 1);
    CHECK(works(2) && runs() == 2 && find("no room/*", NULL) == 1);
    CHECK(rename("no room", "read-only") == 0 && chmod("read-only", 0500) == 0);
    setenv("AMBI_CACHE_DIR", "read-only", 1);
    CHECK(works(1) && runs() == 2 && works(2) && runs() == 3);
    CHECK(chmod("read-only", 0700) == 0 && find("ambi-kernels.tmp.*", NULL) == 0);
}

static void the_compiler_may_have_arguments(void) {
    use_folder("arguments");
    setenv("AMBI_CC", "./counting cc -DONE=1  -DTWO=2", 1);
    const char *source = "int f(void) { return ONE + TWO; }";
    int (*function)(void) = (int (*)(void))ambi_library_function(ambi_library_build(source), "f");
    CHECK(function && function() == 3);
    setenv("AMBI_CC", "./counting cc -DONE=1 -DTWO=3", 1);
    function = (int (*)(void))ambi_library_function(ambi_library_build(source), "f");
    CHECK(function && function() == 4);
}

static void the_default_folder_follows_xdg(void) {
    unsetenv("AMBI_CACHE_DIR");
    unsetenv("XDG_CACHE_HOME");
    setenv("HOME", root, 1);
    CHECK(strstr(ambi_cache_folder(), "/.cache/ambi"));
    setenv("XDG_CACHE_HOME", root, 1);
    CHECK(!strcmp(strrchr(ambi_cache_folder(), '/'), "/ambi") && find("ambi", NULL) == 1);
}

static void make_old_file(const char *path, off_t bytes, time_t time) {
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    CHECK(ftruncate(file, bytes) == 0 && futimens(file, (struct timespec[]){{time}, {time}}) == 0);
    close(file);
}

static void the_oldest_entries_make_room(void) {
    use_folder("full");
    mkdir("full", 0700);
    make_old_file("full/00000000000000000000000000000000.so", 100 << 20, 1000);
    make_old_file("full/11111111111111111111111111111111.so", 100 << 20, 2000);
    make_old_file("full/notes.so", 200 << 20, 0);
    mkdir("full/ambi-kernels.tmp.killed", 0700);
    make_old_file("full/ambi-kernels.tmp.killed/log", 1, 0);
    utimensat(AT_FDCWD, "full/ambi-kernels.tmp.killed", (struct timespec[]){{0}, {0}}, 0);
    CHECK(works(1) && find("full/*", NULL) == 3);
    CHECK(find("full/1111111111*", NULL) == 1 && find("full/notes.so", NULL) == 1);
}

static void *work(void *right) {
    *(bool *)right = works(7);
    return NULL;
}

static void processes_and_threads_share_a_cache(void) {
    use_folder("shared");
    pid_t child = fork();
    pthread_t thread;
    bool right = false;
    pthread_create(&thread, NULL, work, &right);
    bool also_right = works(7);
    pthread_join(thread, NULL);
    if (child == 0)
        _exit(!(right && also_right));
    int status = 1;
    CHECK(right && also_right && waitpid(child, &status, 0) == child && status == 0);
    CHECK(find("shared/*", NULL) == 1 && runs() <= 2); /* a process compiles it once */
}

static void ignoring_child_signals_does_no_harm(void) {
    use_folder("ignoring");
    signal(SIGCHLD, SIG_IGN);
    CHECK(works(1) && runs() == 1);
    signal(SIGCHLD, SIG_DFL);
}

static void a_bad_compiler_gives_one_warning(void) {
    CHECK(warnings == 0);
    use_folder("failing");
    write_script("./failing cc", "echo 'error: out of order' >&2; exit 3");
    CHECK(!works(1) && strstr(last_warning, "status 3: error: out of order"));
    CHECK(strstr(last_warning, "AMBI_CC") && find("failing/*", NULL) == 0);
    const char *scripts[] = {
        "exit 0",
        "kill -KILL $$",
        "echo text > \"$3\"",
        "\"$REAL_COMPILER\" \"$@\" && truncate -s 5000 \"$3\"",
    };
    for (int i = 0; i < AMBI_COUNT(scripts); i++) {
        write_script("./failing cc", scripts[i]);
        CHECK(!works(1) && find("failing/*", NULL) == 0);
    }
    setenv("AMBI_CC", "/nonexistent", 1);
    CHECK(!works(1) && !ambi_library_compiler() && warnings == 1);
}

static void a_hanging_compiler_is_ended_with_its_children(void) {
    int ends[2]; /* which they inherit, and close by ending */
    CHECK(pipe(ends) == 0);
    write_script("./hanging cc", "tail -f /dev/null & yes");
    ambi_toolchain toolchain;
    CHECK(ambi_toolchain_find(&toolchain));
    toolchain.milliseconds = 100;
    CHECK(!ambi_toolchain_compile(&toolchain, "source", "output", root));
    CHECK(strstr(toolchain.complaint, "did not finish in 0.1 seconds"));
    close(ends[1]);
    CHECK(read(ends[0], (char[1]){0}, 1) == 0);
    close(ends[0]);
}

static void a_cancelled_build_is_an_error_and_leaves_nothing(void) {
    use_folder("cancelled");
    write_script("./hanging cc", "exec tail -f /dev/null");
    ambi_cancellation *stop = ambi_cancellation_new();
    ambi_cancel_after(stop, 0.05);
    ambi_watch_cancellation(stop);
    CHECK(!works(1));
    CHECK_ERROR(AMBI_CANCELLED_ERROR, "its time was up");
    CHECK(find("cancelled/*", NULL) == 0 && warnings == 0);
}

static int remove_one(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

int main(void) {
    ambi_scope scope = ambi_scope_open();
    const char *compiler = ambi_library_compiler();
    if (!compiler || !mkdtemp(root) || chdir(root) != 0)
        return 1;
    setenv("REAL_COMPILER", compiler, 1);
    setenv("TMPDIR", root, 1);
    ambi_scope_close(scope);
    ambi_set_warning_handler(note_warning);
    RUN(source_and_compiler_are_the_key);
    RUN(a_damaged_or_colliding_entry_is_rebuilt);
    RUN(an_unfit_folder_is_not_loaded_from);
    RUN(a_full_or_read_only_folder_is_still_loaded_from);
    RUN(the_compiler_may_have_arguments);
    RUN(the_default_folder_follows_xdg);
    RUN(the_oldest_entries_make_room);
    RUN(processes_and_threads_share_a_cache);
    RUN(ignoring_child_signals_does_no_harm);
    RUN(a_hanging_compiler_is_ended_with_its_children);
    RUN(a_cancelled_build_is_an_error_and_leaves_nothing);
    RUN(a_bad_compiler_gives_one_warning);
    nftw(root, remove_one, 8, FTW_DEPTH | FTW_PHYS);
    return FINISH();
}
