/* A file of kernels is a shared library, then a label, which the system's loader ignores. The label
 * is checked before any of the code is loaded. Its layout is the same in every version. */
#include <ambi/kernels.h>

#include <stdio.h>
#include <string.h>

#include "compiler/compile.h"
#include "io/file.h"

#if defined(__x86_64__)
#define ARCHITECTURE "x86-64"
#else
#define ARCHITECTURE "AArch64"
#endif

typedef struct {
    char version[32], architecture[16];
    uint64_t source[2]; /* a hash of the generated C, which decides all that the code does */
    uint64_t checksum;  /* the library's CRC-32 */
    char magic[8];
} label;

static label label_for(const char *source, const void *code, size_t bytes) {
    size_t length = strlen(source);
    return (label){AMBI_VERSION,
                   ARCHITECTURE,
                   {ambi_hash(1, source, length), ambi_hash(2, source, length)},
                   ambi_crc32(0, code, (int64_t)bytes),
                   "AMBIKRN"};
}

static bool is_usable(const char *name, const ambi_program *program, const char *path) {
    if (!program || !path)
        ambi_fail(AMBI_VALUE_ERROR, "%s: the %s is NULL", name, program ? "path" : "program");
    else if (program->is_global)
        ambi_fail(AMBI_VALUE_ERROR,
                  "%s: the kernels of a program on global tensors depend on the job, so they "
                  "cannot be built ahead of it",
                  name);
    return ambi_ok();
}

static ambi_library *write_kernels(void *writer, const char *source) {
    size_t bytes = 0;
    const void *code = ambi_library_build_portable(source, &bytes);
    if (code) {
        label mark = label_for(source, code, bytes);
        ambi_write(writer, code, (int64_t)bytes);
        ambi_write(writer, &mark, sizeof mark);
    }
    return NULL;
}

void ambi_program_save_kernels(ambi_program *program, const char *path) {
    ambi_scope scope = ambi_scope_open();
    ambi_writer *writer = is_usable("save_kernels", program, path) ? ambi_writer_open(path) : NULL;
    if (writer && ambi_compile_with(program, (ambi_linker){write_kernels, writer}))
        ambi_writer_commit(writer);
    ambi_scope_close(scope);
}

#define CURE "make it again with `ambi compile`"
#define FIELD_TEXT(field) (ambi_printable(field, (int64_t)strnlen(field, sizeof(field))).chars)
#define DIFFERS(field) (memcmp(&found.field, &wanted.field, sizeof found.field) != 0)

static ambi_library *read_kernels(void *context, const char *source) {
    const ambi_file *file = context;
    label found = {0};
    size_t bytes = 0;
    if (file->size > (int64_t)sizeof found) {
        bytes = (size_t)file->size - sizeof found;
        memcpy(&found, file->data + bytes, sizeof found);
    }
    label wanted = label_for(source, file->data, bytes);
    if (DIFFERS(magic))
        ambi_file_fail(file, "it is not a file of kernels, or has been cut or stripped; " CURE);
    else if (DIFFERS(version))
        ambi_file_fail(file, "the kernels are for Ambi %s, and this is " AMBI_VERSION "; " CURE,
                       FIELD_TEXT(found.version));
    else if (DIFFERS(architecture))
        ambi_file_fail(file, "the kernels are for %s, and this CPU is " ARCHITECTURE "; " CURE,
                       FIELD_TEXT(found.architecture));
    else if (DIFFERS(checksum))
        ambi_file_fail(file, "the file is damaged, as its checksum shows; " CURE);
    else if (DIFFERS(source))
        ambi_file_fail(file, "the kernels are those of another program; " CURE);
    return ambi_library_open_portable(file->path, file->data, bytes);
}

void ambi_program_load_kernels(ambi_program *program, const char *path) {
    ambi_scope scope = ambi_scope_open();
    ambi_file *file = is_usable("load_kernels", program, path) ? ambi_file_open(path) : NULL;
    ambi_executable *executable =
        file ? ambi_compile_with(program, (ambi_linker){read_kernels, file}) : NULL;
    if (executable && ambi_program_keep(program, AMBI_DERIVED_EXECUTABLE, executable) != executable)
        ambi_fail(AMBI_RUNTIME_ERROR,
                  "load_kernels: the program has its kernels already; load them once, before its "
                  "first call");
    ambi_scope_close(scope);
}
