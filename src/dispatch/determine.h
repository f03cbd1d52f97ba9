/* The determine stage: turning a recipe into data.
 *
 * Threads that only read a tensor may all find it undetermined. Each runs the initializer, and the
 * first to finish gives the tensor its memory and then clears `recipe`. So code that such threads
 * run tests `recipe` before it reads `storage` or the data's address, and looks into a recipe only
 * through the functions below. */
#pragma once

#include <ambi/init.h>

#include "tensor/tensor.h"

struct ambi_initializer {
    ambi_object object;
    /* A new dense tensor with the type and layout of `like`. `key` is its place in the stream. */
    ambi_tensor *(*make)(const ambi_initializer *self, ambi_tensor *like, ambi_tensor *key);
    bool draws;
    bool shares; /* it gives the memory of `tensor` itself */
    double numbers[4];
    ambi_tensor *tensor;
    ambi_initializer *inner;
    struct ambi_program *formula;
};

/* An initializer with these contents, which belongs to the scope. */
ambi_initializer *ambi_initializer_new(ambi_initializer contents);

/* A recipe never changes. It is replaced, which a startup program that holds it can follow. */
typedef struct ambi_recipe {
    ambi_object object;
    ambi_initializer *initializer;
    ambi_tensor *key;
    ambi_tensor *leader; /* whose sizes `array.shape` points to, if some were unknown */
    bool follows_dtype;
    bool placed;                  /* the tensor has a layout of its own, and not its leader's */
    struct ambi_program *program; /* that was being traced when the recipe was made */
    struct ambi_recipe *successor;
    bool recorded; /* a startup program has the initializer's nodes */
} ambi_recipe;

/* Gives `x` a recipe with the contents of `recipe`. */
void ambi_set_recipe(ambi_tensor *x, const ambi_recipe *recipe);

bool ambi_has_known_shape(const ambi_array *array);

/* Whether `x` is a recipe made by the current trace, which determines it anew on each call. */
bool ambi_is_traced_recipe(const ambi_tensor *x);

/* Determines `x` if its recipe only stands for another tensor's memory. To be called before a
 * recipe is skipped, changed or copied, none of which would reach that tensor. */
void ambi_settle_sharing(ambi_tensor *x);

/* The tensor whose sizes `x` follows, which the scope then holds, or else `x`. */
ambi_tensor *ambi_hold_leader(ambi_tensor *x);

/* Takes the leader's present dtype and layout, if `x` is a recipe that follows them. */
void ambi_follow_leader(ambi_tensor *x);

/* Determines `x`, with the dense tensor `data` instead of its initializer unless that is NULL. */
void ambi_determine_with(ambi_tensor *x, ambi_tensor *data);
