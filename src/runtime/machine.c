#include "runtime/machine.h"

#include <string.h>

#include "base/blocking.h"
#include "base/cancel.h"
#include "base/clock.h"
#include "base/error.h"
#include "ir/attributes.h"
#include "ops/primitives/control.h"
#include "transport/background.h"

static inline int64_t value_of(const ambi_machine *m, ambi_dim dim) {
    return ambi_dim_is_symbol(dim) ? m->sizes[ambi_symbol_index(dim)] : dim;
}

static inline char *address_of(const ambi_machine *m, const ambi_memory_place *place) {
    return m->data[place->buffer] + value_of(m, place->offset);
}

/* Sizes */

/* Plain arithmetic while the numbers are small, which they nearly always are. */
static bool try_polynomial(const ambi_machine *m, const ambi_polynomial *polynomial, int64_t *sum) {
    bool overflows = false;
    *sum = 0;
    for (int i = 0; i < polynomial->count; i++) {
        const ambi_term *term = &polynomial->terms[i];
        int64_t product = term->coefficient;
        for (int f = 0; f < AMBI_MAX_FACTORS && term->factors[f]; f++)
            overflows |= __builtin_mul_overflow(
                product, m->sizes[ambi_symbol_index(term->factors[f])], &product);
        overflows |= __builtin_add_overflow(*sum, product, sum);
    }
    return !overflows && *sum <= AMBI_DIM_LIMIT && *sum >= -AMBI_DIM_LIMIT;
}

static void compute_sizes(const ambi_machine *m, ambi_symbol_list symbols) {
    for (int i = 0; i < symbols.count; i++) {
        const ambi_symbol *symbol = &m->executable->symbols->list.at[symbols.at[i]];
        int64_t *size = &m->sizes[symbols.at[i]];
        if (symbol->kind != AMBI_SYMBOL_POLYNOMIAL || !try_polynomial(m, &symbol->polynomial, size))
            *size = ambi_symbol_value(symbol, m->sizes);
        if (!ambi_ok())
            return;
    }
}

static void measure(const ambi_machine *m, const ambi_instruction *instruction) {
    int64_t shape[3];
    ambi_extent_shape(*(const int64_t *)address_of(m, instruction->operands), shape);
    for (int axis = 0; axis < 2; axis++)
        m->sizes[ambi_symbol_index(instruction->assignments[axis].symbol)] = shape[axis];
}

static void assign(const ambi_machine *m, const ambi_instruction *jump) {
    for (int i = 0; i < jump->assignment_count; i++)
        m->assigned[i] = value_of(m, jump->assignments[i].value);
    for (int i = 0; i < jump->assignment_count; i++)
        m->sizes[ambi_symbol_index(jump->assignments[i].symbol)] = m->assigned[i];
}

/* Cells */

static _Alignas(AMBI_ALIGNMENT) char no_elements[1];

static void empty_cell(const ambi_machine *m, int cell) {
    if (m->capacities[cell])
        ambi_buffer_free(m->data[cell], m->capacities[cell]);
    m->data[cell] = no_elements;
    m->capacities[cell] = 0;
}

/* A cell at least doubles, so that n appends copy fewer than 2n rows. A huge one grows by an
 * eighth, as twice its size may be more than there is. */
static void grow(const ambi_machine *m, const ambi_instruction *instruction, int cell,
                 int64_t bytes) {
    enum { HUGE_BYTES = 1 << 30 };
    int64_t old = m->capacities[cell];
    int64_t capacity = ambi_max64(bytes, old + (old < HUGE_BYTES ? old : old / 8));
    bool in_place = false;
    for (int i = 0; i < instruction->in_count; i++)
        in_place |= instruction->operands[i].buffer == cell;
    if (!in_place)
        empty_cell(m, cell);
    char *memory = ambi_buffer_new(capacity);
    if (!memory)
        return;
    if (in_place)
        memcpy(memory, m->data[cell], (size_t)old);
    empty_cell(m, cell);
    m->data[cell] = memory;
    m->capacities[cell] = capacity;
}

static bool reserve_outputs(const ambi_machine *m, const ambi_instruction *instruction) {
    const ambi_memory_place *output = instruction->operands + instruction->in_count;
    for (const ambi_memory_place *end = output + instruction->out_count; output < end; output++)
        if (output->whole && m->executable->buffers.at[output->buffer].is_cell &&
            value_of(m, output->bytes) > m->capacities[output->buffer])
            grow(m, instruction, output->buffer, value_of(m, output->bytes));
    return ambi_ok();
}

static void swap_cells(const ambi_machine *m, int a, int b) {
    char *data = m->data[a];
    int64_t capacity = m->capacities[a];
    m->data[a] = m->data[b];
    m->capacities[a] = m->capacities[b];
    m->data[b] = data;
    m->capacities[b] = capacity;
}

/* Kernels */

/* Returns the kernel's repetition, which starts afresh if its geometry has changed. */
static ambi_repetition *repetition_of(const ambi_machine *m, const ambi_instruction *instruction) {
    ambi_repetition *repetition = &m->repetitions[instruction->repetition];
    int64_t *seen = m->geometries + (int64_t)instruction->repetition * m->executable->most_geometry;
    bool changed = false;
    for (int i = 0; i < instruction->geometry.count; i++) {
        changed |= seen[i] != m->sizes[instruction->geometry.at[i]];
        seen[i] = m->sizes[instruction->geometry.at[i]];
    }
    if (changed) {
        ambi_routine_free(repetition->routine);
        *repetition = (ambi_repetition){0};
    }
    return repetition;
}

/* A slice with a vast step has at most one element, and a kernel's arithmetic on its stride could
 * overflow. Where the size is a symbol, only a run can tell. */
static inline int64_t tame(int64_t stride, int64_t size) {
    return size <= 1 && (stride > INT32_MAX || stride < -INT32_MAX) ? 0 : stride;
}

/* Returns whether there is anything to do. */
static bool describe_operands(const ambi_machine *m, const ambi_instruction *instruction) {
    bool acts = instruction->primitive->flags & AMBI_EFFECT;
    int64_t *dims = m->dims;
    for (int i = 0; i < instruction->in_count + instruction->out_count; i++) {
        ambi_array *array = &m->arrays[i];
        *array = instruction->operands[i].array;
        array->data = m->addresses[i];
        if (instruction->geometry.count) {
            for (int axis = 0; axis < array->ndim; axis++) {
                dims[axis] = value_of(m, array->shape[axis]);
                dims[array->ndim + axis] = tame(value_of(m, array->strides[axis]), dims[axis]);
            }
            array->shape = dims;
            array->strides = dims + array->ndim;
            dims += 2 * (int64_t)array->ndim;
        }
        acts = acts || (i >= instruction->in_count && ambi_array_count(array) != 0);
    }
    return acts;
}

static uint64_t fixed_inputs(const ambi_instruction *instruction) {
    uint64_t fixed = 0;
    for (int i = 0; i < instruction->in_count && i < 64; i++)
        fixed |= (uint64_t)instruction->operands[i].fixed << i;
    return fixed;
}

static const int64_t *input_stamps(const ambi_machine *m, const ambi_instruction *instruction) {
    int64_t *stamps = m->stamps + m->executable->buffers.count;
    for (int i = 0; i < instruction->in_count; i++)
        stamps[i] = m->stamps[instruction->operands[i].buffer];
    return stamps;
}

static void launch(const ambi_machine *m, const ambi_instruction *instruction,
                   ambi_repetition *repetition) {
    if (!describe_operands(m, instruction))
        return;
    const ambi_primitive *primitive = instruction->primitive;
    ambi_launch call = {primitive,
                        instruction->attributes,
                        m->arrays,
                        m->arrays + instruction->in_count,
                        instruction->in_count,
                        instruction->out_count};
    if (primitive->flags & AMBI_READS_STAMPS)
        call.stamps = input_stamps(m, instruction);
    ambi_attribute_buffer buffer;
    if (instruction->symbolic_words)
        call.attributes = memcpy(&buffer, call.attributes, instruction->attribute_bytes);
    for (uint64_t words = instruction->symbolic_words; words; words &= words - 1)
        buffer.words[__builtin_ctzll(words)] = value_of(m, buffer.words[__builtin_ctzll(words)]);
    if (repetition && repetition->launches < 2 && ++repetition->launches == 2)
        repetition->routine = primitive->prepare(&call, fixed_inputs(instruction));
    if (repetition && repetition->routine)
        repetition->routine->run(repetition->routine, m->addresses);
    else if (ambi_ok())
        primitive->kernel[AMBI_CPU](&call);
}

static inline void run_kernel(const ambi_machine *m, const ambi_instruction *instruction) {
    if (instruction->writes_cells && !reserve_outputs(m, instruction))
        return;
    for (int i = 0, count = instruction->in_count + instruction->out_count; i < count; i++)
        m->addresses[i] = address_of(m, &instruction->operands[i]);
    ambi_repetition *repetition =
        instruction->repetition < 0 ? NULL : repetition_of(m, instruction);
    if (repetition && repetition->routine)
        repetition->routine->run(repetition->routine, m->addresses);
    else
        launch(m, instruction, repetition);
}

static void time_kernel(const ambi_machine *m, const ambi_instruction *instruction) {
    ambi_tally *tally = &m->tallies[instruction - m->executable->instructions.at];
    int64_t start = ambi_now();
    run_kernel(m, instruction);
    tally->nanoseconds += ambi_now() - start;
    tally->count++;
}

/* Control */

static bool holds(const ambi_machine *m, const ambi_instruction *test) {
    return test->in_count == 0 || *address_of(m, test->operands);
}

/* What was fixed during the loop may be different when it is entered again. */
static void leave_loop(const ambi_machine *m, const ambi_instruction *head,
                       const ambi_instruction *end) {
    for (const ambi_instruction *inner = head; inner < end; inner++) {
        ambi_repetition *repetition =
            inner->repetition < 0 ? NULL : &m->repetitions[inner->repetition];
        if (repetition && repetition->routine && repetition->routine->holds_inputs) {
            ambi_routine_free(repetition->routine);
            *repetition = (ambi_repetition){0};
        }
    }
}

/* Returns the next instruction, or NULL after the last. */
static inline const ambi_instruction *step(const ambi_machine *m,
                                           const ambi_instruction *instruction) {
    const ambi_instruction *target = &m->executable->instructions.at[instruction->target];
    switch (instruction->opcode) {
    case AMBI_KERNEL:
    case AMBI_MOVE:
        if (m->tallies)
            time_kernel(m, instruction);
        else
            run_kernel(m, instruction);
        return instruction + 1;
    case AMBI_SWAP:
        swap_cells(m, instruction->operands[0].buffer, instruction->operands[1].buffer);
        return instruction + 1;
    case AMBI_RESERVE:
        reserve_outputs(m, instruction);
        return instruction + 1;
    case AMBI_MEASURE:
        measure(m, instruction);
        return instruction + 1;
    case AMBI_BRANCH:
        return holds(m, instruction) ? instruction + 1 : target;
    case AMBI_TURN:
        if (value_of(m, instruction->turn) < value_of(m, instruction->limit) &&
            holds(m, instruction))
            return instruction + 1;
        leave_loop(m, instruction, target);
        return target;
    case AMBI_JUMP:
        assign(m, instruction);
        if (target < instruction)
            ambi_poll();
        return target;
    case AMBI_RETURN:
        break;
    }
    return NULL;
}

static bool writes_port(const ambi_machine *m, const ambi_instruction *instruction) {
    for (int i = instruction->in_count; i < instruction->in_count + instruction->out_count; i++)
        if (m->executable->buffers.at[instruction->operands[i].buffer].kind == AMBI_BUFFER_PORT)
            return true;
    return false;
}

void ambi_machine_run(ambi_machine *m) {
    void *blocked = ambi_blocking_begin(m->executable->work);
    ambi_team outer = ambi_context.team;
    ambi_context.team = outer ? outer : m->executable->team;
    bool cancellable = ambi_is_cancellable();
    for (const ambi_instruction *instruction = m->executable->instructions.at; instruction;) {
        if (cancellable) {
            ambi_check_cancellation();
            cancellable = !writes_port(m, instruction); /* all the writes happen, or none */
        }
        while (m->released < instruction->released)
            empty_cell(m, m->executable->releases.at[m->released++]);
        if (instruction->computed.count)
            compute_sizes(m, instruction->computed);
        const ambi_instruction *next = ambi_ok() ? step(m, instruction) : NULL;
        if (!ambi_ok()) {
            ambi_explain_location(instruction->location);
            break;
        }
        instruction = next;
    }
    if (!ambi_ok())
        ambi_background_abandon(); /* which may be writing to the run's memory */
    ambi_context.team = outer;
    ambi_blocking_end(blocked);
}

/* The machine's arrays, all in one allocation. */
bool ambi_machine_open(ambi_machine *m, const ambi_executable *executable) {
    int64_t symbols = executable->symbols->list.count, buffers = executable->buffers.count;
    int64_t operands = executable->most_operands, repetitions = executable->repetition_count;
    int64_t dims = symbols ? operands * 2 * AMBI_MAX_DIMS : 0;
    int64_t geometries = repetitions * executable->most_geometry;
    int64_t stamps = executable->reads_stamps ? buffers + operands : 0;
    int64_t words = symbols + buffers + stamps + geometries + dims + executable->most_assignments;
    *m = (ambi_machine){executable};
    m->sizes = (int64_t *)AMBI_TEMPORARY(
        char, words * sizeof(int64_t) + (buffers + operands) * sizeof(char *) +
                  operands * sizeof(ambi_array) + repetitions * sizeof(ambi_repetition));
    if (!m->sizes)
        return false;
    m->capacities = m->sizes + symbols;
    m->stamps = m->capacities + buffers;
    m->geometries = m->stamps + stamps;
    m->dims = m->geometries + geometries;
    m->assigned = m->dims + dims;
    m->data = (char **)(m->sizes + words);
    m->addresses = m->data + buffers;
    m->arrays = (ambi_array *)(m->addresses + operands);
    m->repetitions = (ambi_repetition *)(m->arrays + operands);
    for (int i = 0; i < buffers; i++)
        m->data[i] = no_elements;
    return true;
}

void ambi_machine_close(ambi_machine *m) {
    for (int i = 0; i < m->executable->buffers.count; i++)
        empty_cell(m, i);
    for (int i = 0; i < m->executable->repetition_count; i++)
        ambi_routine_free(m->repetitions[i].routine);
}
