/* Reverse-mode gradients of any order.
 *
 * Operations on a tensor that requires gradients are recorded while recording is on, which it is
 * at the start of each thread. Writes are recorded too, and overwriting a value that the backward
 * pass needs is safe. */
#ifndef AMBI_AUTOGRAD_H
#define AMBI_AUTOGRAD_H

#include <ambi/tensor.h>

AMBI_BEGIN_API

/* Turns recording on or off for this thread, and returns what it was. */
bool ambi_set_recording(bool on);
bool ambi_is_recording(void);

/* What a backward pass does with the sum of a leaf's gradients. */
typedef enum { AMBI_GRAD_NULL, AMBI_GRAD_WRITE, AMBI_GRAD_ADD } ambi_grad_req;

/* `x` must be a leaf, and of a floating or complex type unless the request is null. */
void ambi_set_grad_req(ambi_tensor *x, ambi_grad_req request);
ambi_grad_req ambi_get_grad_req(ambi_tensor *x);

/* Cuts the history of `x`, sets its request, and sets its gradient to zeros. */
void ambi_attach_grad(ambi_tensor *x, ambi_grad_req request);

/* Makes a tensor that is not a leaf accumulate its gradient too. */
void ambi_retain_grad(ambi_tensor *x);

/* Whether gradients flow to or through `x`, and whether it has no recorded history. */
bool ambi_requires_grad(ambi_tensor *x);
bool ambi_is_leaf(ambi_tensor *x);

/* The gradient of `x`, or NULL. Setting NULL clears it. */
ambi_tensor *ambi_get_grad(ambi_tensor *x);
void ambi_set_grad(ambi_tensor *x, ambi_tensor *gradient);

/* The same memory, with no history. A recipe stays undetermined until either tensor is used. */
ambi_tensor *ambi_detach(ambi_tensor *x);

enum {
    AMBI_RETAIN_GRAPH = 1, /* keep saved values for another pass */
    AMBI_CREATE_GRAPH = 2, /* record the pass itself, for a higher derivative */
};

/* Delivers gradients to the leaves of `y`. A NULL `head` stands for ones. */
void ambi_backward(ambi_tensor *y, ambi_tensor *head, int flags);

/* Stores the gradient for each input in `gradients`, and changes no leaf. An input that the outputs
 * do not depend on gets zeros. `heads`, or any of its items, may be NULL. */
void ambi_gradients(ambi_tensor *const *outputs, ambi_tensor *const *heads, int output_count,
                    ambi_tensor *const *inputs, int input_count, int flags,
                    ambi_tensor **gradients);

/* A gradient rule of your own. `backward` stores a gradient, or NULL, for each needed input.
 * `release(context)` runs once the rule is no longer used; it may be NULL. */
typedef struct {
    void (*backward)(void *context, ambi_tensor *const *inputs, ambi_tensor *const *outputs,
                     ambi_tensor *const *heads, const bool *needed, ambi_tensor **gradients);
    void (*release)(void *context);
    void *context;
    uintptr_t reserved[4];
} ambi_gradient_rule;

/* Replaces each of `outputs` by a tensor with the same value, whose gradient reaches `inputs`
 * through `rule` alone. Pass all the tensors that the rule reads among the inputs. */
void ambi_custom_gradient(const ambi_gradient_rule *rule, ambi_tensor *const *inputs,
                          int input_count, ambi_tensor **outputs, int output_count);

AMBI_END_API
#endif
