/* Serves a saved model over TCP. Its threads share one loaded program, each request has a time
 * limit, and Ctrl-C cancels the runs that are under way.
 *
 *     cc serve.c -pthread $(pkg-config --cflags --libs ambi) -o serve
 *     ./serve model.ambi 8000 [kernels.so]
 *     echo 0.5 1 -2 | nc localhost 8000
 *
 * The model has one input, of which one size may vary. A request is a line with the input's
 * elements, and the answer has a line for each result. */
#include <ambi/ambi.h>
#include <arpa/inet.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

enum { WORKERS = 4, LONGEST_REQUEST = 1 << 20, SECONDS_ALLOWED = 2 };

static ambi_program *program;
static ambi_cancellation *closing;
static int listener;

static ambi_tensor *read_input(FILE *client) {
    static _Thread_local char line[LONGEST_REQUEST];
    if (!fgets(line, sizeof line, client) || !strchr(line, '\n')) {
        ambi_fail(AMBI_VALUE_ERROR, "a request is one line of less than a megabyte");
        line[0] = '\0';
    }
    double *numbers = malloc((strlen(line) / 2 + 1) * sizeof *numbers);
    if (!numbers)
        abort();
    int64_t count = 0;
    char *at = line;
    for (char *end; numbers[count] = strtod(at, &end), end != at; at = end)
        count++;
    if (at[strspn(at, " \t\r\n")])
        ambi_fail(AMBI_VALUE_ERROR, "item %lld is not a number", (long long)count);
    ambi_tensor *flat = ambi_from_data(numbers, AMBI_DIMS(count), AMBI_FLOAT64);
    free(numbers);
    /* A size that varies is -1, which reshape works out. */
    return ambi_astype(ambi_reshape(flat, ambi_program_argument_shape(program, 0)),
                       ambi_program_argument_dtype(program, 0));
}

static void write_result(FILE *client, const char *name, ambi_tensor *result) {
    const double *numbers = ambi_data(ambi_contiguous(ambi_astype(result, AMBI_FLOAT64)));
    if (ambi_failed())
        return;
    fprintf(client, "%s:", name);
    for (int64_t i = 0; i < ambi_element_count(result); i++)
        fprintf(client, " %.9g", numbers[i]);
    fprintf(client, "\n");
}

/* Errors are sticky and belong to the thread, so one check at the end serves the whole request. */
static void answer(FILE *from, FILE *to, ambi_tensor **results, int count) {
    ambi_scope request = ambi_scope_open();
    ambi_tensor *input = read_input(from);
    ambi_cancellation *limit = ambi_cancellation_new();
    ambi_cancel_after(limit, SECONDS_ALLOWED);
    ambi_watch_cancellation(limit);
    ambi_watch_cancellation(closing);
    ambi_program_call(program, &input, 1, results, count);
    for (int i = 0; i < count; i++)
        write_result(to, ambi_program_result_name(program, i), results[i]);
    const char *message;
    if (ambi_take_error(&message) != AMBI_OK)
        fprintf(to, "error: %s\n", message);
    ambi_scope_close(request);
}

static void *work(void *unused) {
    ambi_set_recording(false); /* for this thread: it needs no gradients */
    int count = ambi_program_result_count(program);
    ambi_tensor **results = calloc((size_t)count + 1, sizeof(ambi_tensor *));
    if (!results)
        abort();
    for (int client; (client = accept(listener, NULL, NULL)) >= 0 || errno != EINVAL;) {
        struct timeval patience = {SECONDS_ALLOWED};
        setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
        setsockopt(client, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
        FILE *from = fdopen(client, "r"), *to = fdopen(dup(client), "w");
        if (from && to)
            answer(from, to, results, count);
        if (to)
            fclose(to);
        if (from)
            fclose(from);
    }
    free(results);
    return unused;
}

/* Port 0 takes any that is free. */
static void listen_on(const char *port) {
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)strtol(port, NULL, 10)),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    listener = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(listener, (struct sockaddr *)&address, size) || listen(listener, SOMAXCONN) ||
        getsockname(listener, (struct sockaddr *)&address, &size))
        ambi_fail(AMBI_OS_ERROR, "port %s: %s", port, strerror(errno));
    else
        printf("listening on port %d\n", ntohs(address.sin_port));
    fflush(stdout);
}

static void serve_until(const sigset_t *signals) {
    pthread_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        if (pthread_create(&workers[i], NULL, work, NULL) != 0)
            abort();
    sigwait(signals, &(int){0});
    ambi_cancel(closing);
    shutdown(listener, SHUT_RDWR); /* after which accept fails with EINVAL */
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
}

int main(int count, char **words) {
    if (count != 3 && count != 4) {
        fprintf(stderr, "usage: serve MODEL.ambi PORT [KERNELS.so]\n");
        return 2;
    }
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN); /* a client may hang up */

    ambi_scope scope = ambi_scope_open();
    closing = ambi_cancellation_new();
    program = ambi_program_load(words[1]);
    if (count == 4)
        ambi_program_load_kernels(program, words[3]);
    ambi_program_text(program, true); /* compiles it, so that no request has to */
    if (!ambi_failed())
        listen_on(words[2]);
    if (!ambi_failed())
        serve_until(&signals);
    const char *message;
    ambi_status status = ambi_take_error(&message);
    if (status != AMBI_OK)
        fprintf(stderr, "%s\n", message);
    ambi_scope_close(scope);
    return status == AMBI_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
