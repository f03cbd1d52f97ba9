/* Changes of layout, for the library's own use. They are primitives, and so are differentiated and
 * traced. A result may share memory with its input, or be the input itself.
 *
 * A local tensor is taken to be the same on every rank, unless a function says otherwise. */
#pragma once

#include "ops/ops.h"

/* With NULL, the whole value, as a local tensor of every rank of the job. */
ambi_tensor *ambi_to_layout(ambi_tensor *x, const ambi_sharding *sharding);

/* The same even where a trace expects `x` to be so already. */
ambi_tensor *ambi_change_layout(ambi_tensor *x, const ambi_sharding *sharding);

/* A layout for what is made from nothing in the shape of `like`. NULL if that is local. */
const ambi_sharding *ambi_sharding_like(ambi_tensor *like);

/* `x`, of the shape of `like`, laid out so if that is global. */
ambi_tensor *ambi_spread_like(ambi_tensor *x, ambi_tensor *like);

/* `x`, of that shape, in the very layout of `like`, even if that is local. */
ambi_tensor *ambi_to_layout_of(ambi_tensor *x, ambi_tensor *like);

/* `x`, of any shape, on the ranks that `like` is on, if that is global and `x` is not. */
ambi_tensor *ambi_placed_with(ambi_tensor *x, ambi_tensor *like);

/* The same for what may differ from rank to rank: the first of those ranks supplies it. */
ambi_tensor *ambi_supplied_to(ambi_tensor *x, ambi_tensor *like);
ambi_tensor *ambi_key_supplied_to(ambi_tensor *key, ambi_tensor *like);
ambi_tensor *ambi_supplied(ambi_tensor *x, const ambi_sharding *sharding, bool is_key);

/* Zeros to be filled from `like`: on its ranks, and split alike if they have as many axes. */
ambi_tensor *ambi_zeros_for(ambi_tensor *like, ambi_dims shape, ambi_dtype dtype);

/* 0, 1, ... for the positions along an axis of `like`, split as that axis is. */
ambi_tensor *ambi_iota_along(ambi_tensor *like, int axis);

/* Zeros of its dtype, with a row for each of those positions, split likewise. */
ambi_tensor *ambi_zeros_along(ambi_tensor *like, int axis, ambi_dims shape);

/* Fails if either is a local tensor that may differ from rank to rank, and the other is global. */
void ambi_require_mixable(const char *name, ambi_tensor *a, ambi_tensor *b);

/* After that check, `value` in the layout of `target`, which it is to be stored in or with. */
ambi_tensor *ambi_fit_layout(const char *name, ambi_tensor *value, ambi_tensor *target);

/* The gradient of a value in `sharding`: split as that is, and no partial sum where that is one. */
ambi_tensor *ambi_gradient_in(ambi_tensor *gradient, const ambi_sharding *sharding);

/* A global tensor of this shape, of which `piece` is this rank's. Along broadcast axes of the mesh
 * the first rank's counts. With `checks`, a program makes sure that the ranks agree. */
ambi_tensor *ambi_from_pieces(ambi_tensor *piece, const ambi_sharding *sharding, ambi_dims shape,
                              bool checks);

/* This rank's piece of `x`, once that is in this layout. */
ambi_tensor *ambi_piece_of(ambi_tensor *x, const ambi_sharding *sharding);
