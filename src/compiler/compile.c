#include "compiler/compile.h"

#include "base/error.h"
#include "compiler/fusion/fuse.h"
#include "compiler/native/native.h"
#include "compiler/simplify/simplify.h"

ambi_executable *ambi_compile_with(ambi_program *program, ambi_linker linker) {
    /* The passes keep the table's conditions, and may add those of blocks that they inline. */
    return ambi_plan(ambi_fuse(ambi_prepare_for_native(ambi_simplify(program)), linker),
                     program->symbols->conditions.count, NULL);
}

const ambi_executable *ambi_compile(ambi_program *program) {
    const ambi_executable *executable = program->derived[AMBI_DERIVED_EXECUTABLE];
    if (executable)
        return executable;
    ambi_scope scope = ambi_scope_open();
    executable = ambi_program_keep(program, AMBI_DERIVED_EXECUTABLE,
                                   ambi_compile_with(program, ambi_default_linker));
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
        ambi_program_print(&text, executable ? executable->program : program, NULL);
    return ambi_text_finish(&text);
}
