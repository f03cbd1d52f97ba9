/* Making one program from another, and the order of the passes. */
#include "compiler/passes.h"

#include "dispatch/apply.h"
#include "dispatch/trace.h"

/* Traces the plan. With `keeps_ports`, its inputs are the program's own. */
static ambi_program *retrace(const ambi_replay_plan *plan, bool keeps_ports) {
    const ambi_program *original = plan->program;
    ambi_mode mode = ambi_suspend();
    ambi_program *program = NULL;
    if (ambi_trace_push(original)) {
        ambi_scope scope = ambi_scope_open();
        program = ambi_context.trace->program;
        ambi_tensor **in = AMBI_TEMPORARY(ambi_tensor *, plan->input_count);
        ambi_tensor **out = AMBI_TEMPORARY(ambi_tensor *, plan->output_count);
        for (int i = 0; i < plan->input_count && ambi_ok(); i++) {
            ambi_port port =
                keeps_ports ? original->ports.at[i] : ambi_plain_port(AMBI_PORT_ARGUMENT);
            in[i] =
                ambi_trace_tensor(ambi_program_add_input(program, &port, &plan->inputs[i]->type));
        }
        if (ambi_ok())
            ambi_replay(plan, in, out);
        for (int i = 0; i < plan->output_count && ambi_ok(); i++)
            ambi_program_add_output(program, ambi_prepare(out[i])->value);
        if (keeps_ports)
            ambi_program_copy_results(program, original);
        ambi_scope_close(scope);
        program = ambi_trace_pop();
    }
    ambi_resume(mode);
    return program && ambi_program_verify(program) ? program : NULL;
}

ambi_program *ambi_rewrite(const ambi_program *program, ambi_rewriter rewrite, void *context) {
    if (!program)
        return NULL;
    ambi_replay_plan plan = ambi_whole_block(program, NULL);
    plan.rewrite = rewrite;
    plan.context = context;
    return retrace(&plan, true);
}

ambi_program *ambi_extract(const ambi_replay_plan *plan) {
    return retrace(plan, false);
}

const ambi_executable *ambi_compile(ambi_program *program) {
    const ambi_executable *executable = program->derived[AMBI_DERIVED_EXECUTABLE];
    if (executable)
        return executable;
    ambi_scope scope = ambi_scope_open();
    executable = ambi_program_keep(program, AMBI_DERIVED_EXECUTABLE,
                                   ambi_plan(ambi_fuse(ambi_simplify(program))));
    ambi_scope_close(scope);
    return executable;
}

const char *ambi_program_text(ambi_program *program, bool compiled) {
    ambi_text text = {0};
    if (!program)
        ambi_fail(AMBI_VALUE_ERROR, "program_text: the program is NULL");
    const ambi_executable *executable =
        compiled && program && ambi_ok() ? ambi_compile(program) : NULL;
    if (ambi_ok())
        ambi_program_print(&text, executable ? executable->program : program);
    return ambi_text_finish(&text);
}
