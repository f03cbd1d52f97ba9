/* The process: signals, messages and exit codes. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/cpu.h"
#include "base/home.h"
#include "cli.h"

enum { EXIT_MISUSE = 2, EXIT_TIMEOUT = 124 };

static ambi_cancellation *stop;
static volatile sig_atomic_t caught;

static void on_signal(int number) {
    caught = number;
    ambi_cancel(stop); // NOLINT(bugprone-signal-handler): it is made for this
}

/* The first signal stops the work in good order, leaving no temporary file. A second one kills. */
static void stop_on(int number) {
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESETHAND}, inherited;
    if (sigaction(number, NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
        sigaction(number, &action, NULL);
}

static void warn(const char *message) {
    cli_say(stderr, "ambi: warning: %s\n", message);
}

static ambi_status report_error(void) {
    const char *message;
    ambi_status status = ambi_take_error(&message);
    if (status != AMBI_OK && !caught)
        cli_say(stderr, "ambi: %s\n", message);
    return status;
}

static void carry_out(const cli_options *options) {
    static const char *const plugin_folders[] = {AMBI_PLUGIN_FOLDERS};
    ambi_look_for_home(plugin_folders, AMBI_COUNT(plugin_folders));
    if (ambi_cpu.isa_misnamed)
        ambi_warn("AMBI_ISA names no instruction set of this architecture; using %s",
                  ambi_instruction_set());
    stop = ambi_retain(ambi_cancellation_new()); /* for as long as a signal may come */
    ambi_watch_cancellation(stop);
    if (options->timeout > 0)
        ambi_cancel_after(stop, options->timeout);
    stop_on(SIGINT);
    stop_on(SIGTERM);
    stop_on(SIGHUP);
    ambi_set_recording(false);
    if (ambi_ok())
        options->command->run(options);
}

static int exit_code(char *const *words, int count) {
    cli_options options;
    cli_parse(&options, words, count);
    if (options.threads)
        ambi_set_num_threads((int)options.threads);
    if (report_error() != AMBI_OK) {
        fprintf(stderr, "Try `ambi %s%s--help`.\n", options.command ? options.command->name : "",
                options.command ? " " : "");
        return EXIT_MISUSE;
    }
    if (options.help)
        cli_print_help(stdout, options.command);
    else if (options.version)
        printf("ambi %s\n", ambi_version());
    else
        carry_out(&options);
    if (fflush(stdout) != 0 || ferror(stdout))
        ambi_fail(AMBI_OS_ERROR, "standard output: %s", strerror(errno));
    ambi_status status = report_error();
    return status == AMBI_OK                ? EXIT_SUCCESS
           : status == AMBI_CANCELLED_ERROR ? EXIT_TIMEOUT
                                            : EXIT_FAILURE;
}

int main(int count, char **words) {
    if (count < 2) {
        cli_print_help(stderr, NULL);
        return EXIT_MISUSE;
    }
    ambi_set_warning_handler(warn);
    ambi_scope scope = ambi_scope_open();
    int code = exit_code(words + 1, count - 1);
    ambi_scope_close(scope);
    if (caught)
        raise(caught); /* so that a shell's loop stops too */
    return code;
}
