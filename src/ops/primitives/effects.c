#include "ops/primitives/effects.h"

#include <stdio.h>
#include <stdlib.h>

#include "ir/attributes.h"
#include "ops/ops.h"
#include "ops/primitives/catalog.h"

enum { MOST_SHOWN = 1000 }; /* of a tensor's elements */

typedef struct {
    ambi_object object;
    ambi_effect_handler handler;
} kept_handler;

typedef struct {
    int64_t status;
    ambi_tensor *text;
    kept_handler *kept;
} effect_attributes;

static void destroy_handler(void *self) {
    const ambi_effect_handler *handler = &((kept_handler *)self)->handler;
    handler->release(handler->context);
}

static void infer_effect(const ambi_launch *call, ambi_type *types);

static const char *fill_in(const char *form, const ambi_array *tensors, int count) {
    ambi_text text = {0};
    for (const char *c = form; *c; c++) {
        char *end = NULL;
        long index = *c == '{' && c[1] >= '0' && c[1] <= '9' ? strtol(c + 1, &end, 10) : -1;
        if (end && *end == '}' && index < count) {
            ambi_print_elements(&text, &tensors[index], MOST_SHOWN);
            c = end;
        } else {
            ambi_print(&text, "%c", *c);
            c += *c == '{' && c[1] == '{';
        }
    }
    return ambi_text_finish(&text);
}

static void run_handler(const ambi_effect_handler *handler, const ambi_launch *call) {
    ambi_tensor **copies = AMBI_TEMPORARY(ambi_tensor *, call->in_count);
    for (int i = 0; copies && i < call->in_count; i++)
        copies[i] = ambi_tensor_clone(&call->in[i], call->in[i].dtype);
    if (ambi_ok())
        handler->run(handler->context, copies, call->in_count);
}

/* A language binding has a buffer of its own before the same stream. */
static void print_now(const char *text) {
    fputs(text, stdout);
    fflush(stdout);
}

static void run_effect(const ambi_launch *call) {
    const effect_attributes *effect = call->attributes;
    ambi_scope scope = ambi_scope_open();
    if (effect->kept)
        run_handler(&effect->kept->handler, call);
    if (ambi_ok() && (effect->status != AMBI_OK || !effect->kept)) {
        const char *text = fill_in(ambi_text_field(effect->text), call->in, call->in_count);
        if (effect->status != AMBI_OK)
            ambi_fail((ambi_status)effect->status, "%s", text);
        else if (ambi_ok())
            print_now(text);
    }
    ambi_scope_close(scope);
}

static const ambi_field fields[] = {
    {"status", AMBI_FIELD_INT}, {"text", AMBI_FIELD_TEXT}, {"handler", AMBI_FIELD_OBJECT}, {0}};

#define EFFECT(name_)                                                                              \
    {                                                                                              \
        .name = (name_), .fields = fields, .inputs = AMBI_ANY_COUNT,                               \
        .flags = AMBI_EFFECT | AMBI_DENSE_INPUTS, .infer = infer_effect,                           \
        .kernel = {[AMBI_CPU] = run_effect},                                                       \
    }

const ambi_primitive ambi_print_primitive = EFFECT("print"), ambi_raise_primitive = EFFECT("raise");

static void infer_effect(const ambi_launch *call, ambi_type *types) {
    const effect_attributes *effect = call->attributes;
    (void)types;
    if (!effect->text || effect->status < AMBI_OK || effect->status > AMBI_CALLBACK_ERROR ||
        (effect->status == AMBI_OK) != (call->primitive == &ambi_print_primitive))
        ambi_fail(AMBI_VALUE_ERROR, "%s: needs a text, and a status that fits",
                  call->primitive->name);
}

void ambi_apply_effect(ambi_status status, const char *text, const ambi_effect_handler *handler,
                       ambi_tensor *const *tensors, int count) {
    ambi_scope scope = ambi_scope_open();
    effect_attributes effect = {status, ambi_text_field_new(text)};
    kept_handler *kept = handler ? ambi_object_new(sizeof *kept, destroy_handler) : NULL;
    if (kept)
        kept->handler = *handler;
    else if (handler)
        handler->release(handler->context);
    effect.kept = ambi_scope_adopt(kept);
    ambi_apply_many(status == AMBI_OK ? &ambi_print_primitive : &ambi_raise_primitive, &effect,
                    tensors, count, NULL, 0);
    ambi_scope_close(scope);
}

void ambi_show(const char *text, ambi_tensor *const *tensors, int count) {
    ambi_apply_effect(AMBI_OK, text, NULL, tensors, count);
}

typedef struct {
    ambi_status status;
    const char *text;
    ambi_tensor *const *tensors;
    int count;
} assertion;

static void go_on(void *context, ambi_tensor **results) {
    (void)context;
    (void)results;
}

static void fail(void *context, ambi_tensor **results) {
    const assertion *a = context;
    (void)results;
    ambi_apply_effect(a->status == AMBI_OK ? AMBI_RUNTIME_ERROR : a->status, a->text, NULL,
                      a->tensors, a->count);
}

void ambi_assert(ambi_tensor *condition, ambi_status status, const char *text,
                 ambi_tensor *const *tensors, int count) {
    ambi_cond(condition, go_on, fail, &(assertion){status, text, tensors, count}, NULL, 0);
}

static void infer_refusal(const ambi_launch *call, ambi_type *types) {
    const effect_attributes *effect = call->attributes;
    (void)types;
    if (!effect->text || effect->kept || effect->status <= AMBI_OK ||
        effect->status > AMBI_CALLBACK_ERROR || call->in_count < 1 || call->in->ndim != 0 ||
        call->in->dtype != AMBI_BOOL)
        ambi_fail(AMBI_VALUE_ERROR, "%s: needs a text, an error and a 0-d bool",
                  call->primitive->name);
}

static void run_refusal(const ambi_launch *call) {
    const effect_attributes *effect = call->attributes;
    if (!*(const u8 *)call->in->data)
        return;
    ambi_scope scope = ambi_scope_open();
    ambi_fail((ambi_status)effect->status, "%s",
              fill_in(ambi_text_field(effect->text), call->in + 1, call->in_count - 1));
    ambi_scope_close(scope);
}

const ambi_primitive ambi_refuse_primitive = {
    .name = "refuse_if",
    .fields = fields,
    .inputs = AMBI_ANY_COUNT,
    .flags = AMBI_EFFECT | AMBI_DENSE_INPUTS,
    .infer = infer_refusal,
    .kernel = {[AMBI_CPU] = run_refusal},
};

void ambi_refuse_if(ambi_tensor *faults, ambi_status status, const char *name, const char *text,
                    ambi_tensor *shown) {
    ambi_scope scope = ambi_scope_open();
    ambi_text message = {0};
    ambi_print(&message, "%s: %s", name, text);
    effect_attributes effect = {status, ambi_text_field_new(ambi_text_finish(&message))};
    ambi_tensor *inputs[] = {ambi_any(faults, AMBI_ALL_AXES, false), shown};
    ambi_apply_many(&ambi_refuse_primitive, &effect, inputs, shown ? 2 : 1, NULL, 0);
    ambi_scope_close(scope);
}
