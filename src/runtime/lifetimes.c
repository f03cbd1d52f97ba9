/* Liveness, by walking the instructions backwards until the sets at the jumps' targets settle. A
 * lifetime has holes: a buffer that both sides of a branch read is dead between the two reads. */
#include <string.h>

#include "base/error.h"
#include "runtime/planner.h"

typedef struct {
    const ambi_executable *executable;
    int words;
    uint64_t *live;           /* a bit for each buffer */
    uint64_t **at_target;     /* by instruction: what is live before it, if a jump leads there */
    ambi_lifetime *lifetimes; /* only in the last walk */
} walk;

static bool jumps(const ambi_instruction *instruction) {
    return instruction->opcode == AMBI_BRANCH || instruction->opcode == AMBI_TURN ||
           instruction->opcode == AMBI_JUMP;
}

/* The buffer is live at `moment`, and until further notice before it. */
static void need(const walk *w, int buffer, int moment) {
    uint64_t bit = UINT64_C(1) << buffer % 64;
    if (w->lifetimes && !(w->live[buffer / 64] & bit))
        (void)AMBI_PUSH(w->lifetimes[buffer], (ambi_span){0, moment});
    w->live[buffer / 64] |= bit;
}

/* The buffer, which is live at `moment`, is not just before it. */
static void begin(const walk *w, int buffer, int moment) {
    w->live[buffer / 64] &= ~(UINT64_C(1) << buffer % 64);
    if (w->lifetimes && ambi_ok())
        w->lifetimes[buffer].at[w->lifetimes[buffer].count - 1].first = moment;
}

static void follow_jump(const walk *w, const ambi_instruction *jump, int n) {
    const uint64_t *there = w->at_target[jump->target];
    for (int word = 0; word < w->words; word++) {
        uint64_t gained = there[word] & ~w->live[word];
        uint64_t lost = jump->opcode == AMBI_JUMP ? w->live[word] & ~there[word] : 0;
        for (; gained; gained &= gained - 1)
            need(w, 64 * word + __builtin_ctzll(gained), 2 * n + 1);
        for (; lost; lost &= lost - 1)
            begin(w, 64 * word + __builtin_ctzll(lost), 2 * n + 2);
    }
}

/* Returns whether the set at the head of a loop changed. */
static bool walk_back(const walk *w) {
    size_t bytes = (size_t)w->words * sizeof *w->live;
    bool changed = false;
    memset(w->live, 0, bytes);
    for (int n = w->executable->instructions.count - 1; n >= 0; n--) {
        const ambi_instruction *instruction = &w->executable->instructions.at[n];
        if (jumps(instruction))
            follow_jump(w, instruction, n);
        for (int i = instruction->in_count; i < ambi_operand_count(instruction); i++) {
            need(w, instruction->operands[i].buffer, 2 * n + 1);
            if (instruction->operands[i].whole)
                begin(w, instruction->operands[i].buffer, 2 * n + 1);
        }
        for (int i = 0; i < instruction->in_count; i++)
            need(w, instruction->operands[i].buffer, 2 * n);
        if (w->at_target[n]) {
            changed |=
                instruction->opcode == AMBI_TURN && memcmp(w->at_target[n], w->live, bytes) != 0;
            memcpy(w->at_target[n], w->live, bytes);
        }
    }
    return changed;
}

void ambi_find_lifetimes(const ambi_executable *executable, ambi_lifetime *lifetimes) {
    ambi_scope scope = ambi_scope_open();
    int words = executable->buffers.count / 64 + 1;
    walk w = {executable, words, AMBI_TEMPORARY(uint64_t, words),
              AMBI_TEMPORARY(uint64_t *, executable->instructions.count)};
    for (int n = 0; n < executable->instructions.count && ambi_ok(); n++) {
        const ambi_instruction *instruction = &executable->instructions.at[n];
        if (jumps(instruction) && !w.at_target[instruction->target])
            w.at_target[instruction->target] = AMBI_TEMPORARY(uint64_t, words);
    }
    if (ambi_ok()) {
        while (walk_back(&w))
            continue;
        w.lifetimes = lifetimes;
        walk_back(&w);
    }
    ambi_scope_close(scope);
}
