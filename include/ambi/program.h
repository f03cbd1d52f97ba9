/* Programs: record a computation once, then run it compiled.
 *
 * Between ambi_trace_begin and ambi_trace_end, this thread's operations are recorded instead of
 * run. Every tensor from outside that they use becomes a variable of the program, read afresh on
 * each call. Writes, random draws and gradients delivered by ambi_backward happen on each call. */
#ifndef AMBI_PROGRAM_H
#define AMBI_PROGRAM_H

#include <ambi/tensor.h>

AMBI_BEGIN_API

typedef struct ambi_program ambi_program; /* an object; see base.h */

/* Each begin needs its end, even after an error. */
void ambi_trace_begin(void);

/* A size that may differ from call to call. The same name gives the same symbol; NULL, a new one.
 * It must appear by itself in the shape of some input. */
ambi_dim ambi_trace_symbol(const char *name);

/* Declares the next argument. */
ambi_tensor *ambi_trace_input(const char *name, ambi_dims shape, ambi_dtype dtype);

/* Declares the next argument with the dtype and gradient request of `example`, and the given shape,
 * in which symbols may stand for the example's sizes. */
ambi_tensor *ambi_trace_input_like(const char *name, ambi_dims shape, ambi_tensor *example);

/* Returns the program, or NULL after an error. */
ambi_program *ambi_trace_end(ambi_tensor *const *results, int count);

/* Whether this thread is between a begin and its end. */
bool ambi_is_tracing(void);

/* The bounds of `index` below. */
int ambi_program_argument_count(const ambi_program *program);
int ambi_program_result_count(const ambi_program *program);
int ambi_program_variable_count(const ambi_program *program);

/* Names and variables last as long as the program. What has no name gives "", and gets one when the
 * program is saved. In a shape, a size that may differ from call to call is -1. */
const char *ambi_program_argument_name(const ambi_program *program, int index);
ambi_dtype ambi_program_argument_dtype(const ambi_program *program, int index);
ambi_dims ambi_program_argument_shape(const ambi_program *program, int index);
const char *ambi_program_result_name(const ambi_program *program, int index);
const char *ambi_program_variable_name(const ambi_program *program, int index);
ambi_tensor *ambi_program_variable(const ambi_program *program, int index);

/* Writes the program, with the present values of its variables, as one .ambi file. An older file at
 * that path stays whole until the new one is. */
void ambi_program_save(ambi_program *program, const char *path);

/* NULL after an error. The program has variables of its own, which ask for gradients if the saved
 * ones did; to serve it, call ambi_set_recording(false) on each thread. */
ambi_program *ambi_program_load(const char *path);

/* Runs the program, compiling it on first use, and stores its results. The call is differentiated
 * and traced like any operator. Threads may share a program that writes no variable; each call gets
 * random draws of its own. */
void ambi_program_call(ambi_program *program, ambi_tensor *const *arguments, int argument_count,
                       ambi_tensor **results, int result_count);

/* The program as text, which belongs to the current scope. `compiled` shows it as it runs, after
 * simplification and fusion. */
const char *ambi_program_text(ambi_program *program, bool compiled);

AMBI_END_API
#endif
