/* Generators. The state is an ordinary tensor, read and written with ordinary operators, so a
 * program captures it as it does any variable. */
#include "ops/numpy/random.h"

#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "base/locks.h"
#include "dispatch/tape.h"
#include "dispatch/trace.h"
#include "ops/ops.h"

struct ambi_generator {
    ambi_object object;
    ambi_tensor *state;
};

static ambi_generator default_generator;

/* Makes reading and advancing a state one step. It is held for two tiny operations at a time. */
static void lock_states(void) {
    ambi_lock(AMBI_LOCK_GENERATOR, NULL);
}

static void unlock_states(void) {
    ambi_unlock(AMBI_LOCK_GENERATOR, NULL);
}

static uint64_t system_seed(void) {
    uint64_t seed;
    if (getrandom(&seed, sizeof seed, GRND_NONBLOCK) == sizeof seed)
        return seed;
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return ambi_hash((uint64_t)getpid(), &time, sizeof time);
}

/* A concrete state, even during a trace. */
static ambi_tensor *new_state(uint64_t seed) {
    ambi_tensor *state = ambi_tensor_new(AMBI_UINT64, (ambi_dim[]){2}, 1, true);
    if (!ambi_ok())
        return NULL;
    *(uint64_t *)state->array.data = seed;
    state->per_rank = state->is_stream = true;
    return ambi_retain(state);
}

/* Gives the generator's state for use until release_state. A trace only records what is done to it,
 * and may call back into a language binding, so it runs without the lock. */
static ambi_tensor *acquire_state(ambi_generator *generator) {
    generator = generator ? generator : &default_generator;
    lock_states();
    if (!generator->state)
        generator->state = new_state(system_seed());
    ambi_tensor *state = generator->state ? generator->state : ambi_poison();
    if (ambi_is_tracing())
        unlock_states();
    return state;
}

static void release_state(void) {
    if (!ambi_is_tracing())
        unlock_states();
}

ambi_tensor *ambi_default_random_state(void) {
    ambi_tensor *state = acquire_state(NULL);
    release_state();
    return state;
}

static void destroy_generator(void *self) {
    ambi_release(((ambi_generator *)self)->state);
}

ambi_generator *ambi_generator_new(const uint64_t *seed) {
    ambi_generator *generator =
        ambi_scope_adopt(ambi_object_new(sizeof *generator, destroy_generator));
    if (!generator)
        return NULL;
    generator->state = new_state(0);
    /* As a write, so that a generator made in a program starts afresh on each call. */
    ambi_random_seed(generator, seed);
    return ambi_ok() ? generator : NULL;
}

void ambi_random_seed(ambi_generator *generator, const uint64_t *seed) {
    if (!seed && ambi_is_tracing())
        ambi_fail(AMBI_CONVERSION_ERROR, "seed: a program cannot ask the system for a seed; give "
                                         "one, or seed the generator outside");
    uint64_t state[] = {seed ? *seed : system_seed(), 0};
    ambi_random_set_state(generator, ambi_from_data(state, AMBI_DIMS(2), AMBI_UINT64));
}

ambi_tensor *ambi_random_get_state(ambi_generator *generator) {
    ambi_tensor *copy = ambi_copy(acquire_state(generator));
    release_state();
    return copy;
}

void ambi_random_set_state(ambi_generator *generator, ambi_tensor *state) {
    const ambi_array *given = &state->array;
    if (!ambi_is_kind(given->dtype, AMBI_INTEGER) || given->ndim != 1 || given->shape[0] != 2)
        ambi_fail(AMBI_VALUE_ERROR,
                  "set_state: a state is the two integers that get_state gives, not %s of shape %s",
                  ambi_dtype_name(given->dtype), AMBI_SHAPE_TEXT(given));
    ambi_determine(state);
    ambi_assign(acquire_state(generator), state);
    release_state();
}

ambi_tensor *ambi_random_key(ambi_generator *generator) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *one_draw = ambi_from_data((uint64_t[]){0, 1}, AMBI_DIMS(2), AMBI_UINT64);
    ambi_tensor *state = acquire_state(generator);
    ambi_tensor *key = ambi_copy(state);
    ambi_add_into(state, one_draw);
    if (ambi_is_tracing() && ambi_slot_of(state = ambi_current(state)))
        ambi_context.trace->program->ports.at[state->slot->port].draws++;
    release_state();
    return ambi_scope_return(scope, key);
}

ambi_tensor *ambi_reserve_draws(ambi_tensor *state, int64_t draws) {
    lock_states();
    ambi_tensor *before = ambi_tensor_clone(&state->array, AMBI_UINT64);
    if (ambi_ok()) {
        ambi_storage_touch(state->storage);
        ((uint64_t *)state->array.data)[1] += (uint64_t)draws;
    }
    unlock_states();
    return before;
}

/* More draws than one run makes. */
#define STRETCH (INT64_C(1) << 32)

typedef struct {
    ambi_object object;
    ambi_tensor *state, *copy;
    uint64_t seed, start;
} stretch;

static void end_stretch(void *self) {
    const stretch *s = self;
    lock_states();
    uint64_t *state = s->state->array.data;
    const uint64_t *reached = s->copy->array.data;
    if (reached[0] != s->seed || (state[0] == s->seed && state[1] == s->start + STRETCH)) {
        ambi_storage_touch(s->state->storage);
        memcpy(state, reached, 2 * sizeof *state);
    }
    unlock_states();
    ambi_release(s->state);
    ambi_release(s->copy);
}

ambi_tensor *ambi_reserve_stretch(ambi_tensor *state) {
    ambi_tensor *copy = ambi_reserve_draws(state, STRETCH);
    stretch *s = ambi_ok() ? ambi_object_new(sizeof *s, end_stretch) : NULL;
    if (!s)
        return ambi_poison();
    s->state = ambi_retain(state);
    s->copy = ambi_retain(copy);
    s->seed = ((const uint64_t *)copy->array.data)[0];
    s->start = ((const uint64_t *)copy->array.data)[1];
    ambi_scope_adopt(s);
    return copy;
}
