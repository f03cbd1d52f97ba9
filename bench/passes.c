/* Times each pass of the compiler on programs of 10,000 and 100,000 nodes, in microseconds a node.
 * A backend takes the sums and products, so that there are thousands of subgraphs. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <ambi/ambi.h>

#include "compiler/fusion/fuse.h"
#include "compiler/native/native.h"
#include "compiler/simplify/simplify.h"
#include "ops/primitives/elementwise.h"
#include "runtime/executable.h"

/* Programs of about `count` nodes */

static ambi_tensor *unsupported(ambi_tensor *x) {
    return ambi_flip(x, AMBI_DIMS(0));
}

static ambi_tensor *chain(ambi_tensor *x, int count) {
    for (int i = 0; i < count / 4; i++)
        x = ambi_add(ambi_tanh(unsupported(ambi_multiply(x, x))), x);
    return x;
}

/* Each value of the first half is read again in the second, as in a backward pass. */
static ambi_tensor *mirror(ambi_tensor *x, int count) {
    ambi_tensor **saved = AMBI_TEMPORARY(ambi_tensor *, count / 4);
    for (int i = 0; i < count / 4; i++)
        x = ambi_tanh(saved[i] = ambi_multiply(x, x));
    for (int i = count / 4 - 1; i >= 0; i--)
        x = unsupported(ambi_multiply(x, saved[i]));
    return x;
}

/* One subgraph of half the nodes, with the others going in and coming out all along it. */
static ambi_tensor *ladder(ambi_tensor *x, int count) {
    ambi_tensor *in = x, *out = x;
    for (int i = 0; i < count / 4; i++) {
        in = ambi_tanh(in);
        x = ambi_multiply(ambi_add(x, in), x);
        out = ambi_maximum(out, x);
    }
    return out;
}

static ambi_tensor *tangle(ambi_tensor *x, int count) {
    ambi_tensor **made = AMBI_TEMPORARY(ambi_tensor *, count);
    uint64_t state = 1;
    made[0] = x;
    for (int i = 1; i < count; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        ambi_tensor *other = made[(state >> 33) % (uint64_t)i];
        made[i] = (state >> 62 ? ambi_add : ambi_maximum)(made[i - 1], other);
    }
    return made[count - 1];
}

/* Passes */

static void select_nodes(ambi_target *self, ambi_survey *block, ambi_selection *selection) {
    (void)self;
    for (int n = 0; n < block->program->block.nodes.count; n++) {
        const ambi_primitive *primitive = block->program->block.nodes.at[n]->primitive;
        if (primitive == AMBI_ROW_PRIMITIVE(add) || primitive == AMBI_ROW_PRIMITIVE(multiply))
            ambi_take_nodes(selection, &n, 1);
    }
}

/* Prints the processor time since the last call, or with no `count` only notes the time. */
static void lap(int count) {
    static clock_t last;
    if (count)
        printf("%10.2f", 1e6 * (double)(clock() - last) / CLOCKS_PER_SEC / count);
    fflush(stdout);
    last = clock();
}

static void time_passes(const char *name, ambi_tensor *(*build)(ambi_tensor *, int), int count) {
    ambi_scope scope = ambi_scope_open();
    ambi_native native = ambi_native_target(true);
    printf("%-8s%8d", name, count);
    lap(0);
    ambi_trace_begin();
    ambi_tensor *result = build(ambi_trace_input("x", AMBI_DIMS(8), AMBI_FLOAT32), count);
    ambi_program *program = ambi_trace_end(&result, 1);
    lap(count);
    program = ambi_tidy(program);
    lap(count);
    program = ambi_rewrite_for(program, &native.target, &(bool){false});
    lap(count);
    program = ambi_partition_for(program, &(ambi_target){"bench", .select = select_nodes},
                                 &ambi_partition_primitive);
    lap(count);
    program = ambi_simplify(program);
    lap(count);
    program = ambi_fuse(program, ambi_default_linker);
    lap(count);
    ambi_plan(program, 0, NULL);
    lap(count);
    printf("\n");
    ambi_scope_close(scope);
}

static void ignore(const char *warning) {
    (void)warning;
}

int main(void) {
    static const struct {
        const char *name;
        ambi_tensor *(*build)(ambi_tensor *, int);
    } shapes[] = {{"chain", chain}, {"mirror", mirror}, {"ladder", ladder}, {"tangle", tangle}};
    setenv("AMBI_CC", "false", 1);
    ambi_set_warning_handler(ignore);
    printf("Microseconds a node, without the C compiler's "
           "time.\n%-8s%8s%10s%10s%10s%10s%10s%10s%10s\n",
           "", "nodes", "trace", "tidy", "rewrite", "partition", "simplify", "fuse", "plan");
    for (int i = 0; i < AMBI_COUNT(shapes) && !ambi_failed(); i++)
        for (int count = 10000; count <= 100000; count *= 10)
            time_passes(shapes[i].name, shapes[i].build, count);
    const char *message;
    if (ambi_take_error(&message) == AMBI_OK)
        return 0;
    fprintf(stderr, "%s\n", message);
    return 1;
}
