/* Global tensors: one value, laid out over the ranks of a job.
 *
 * A job is started with `mpiexec -n N`; a process that is started otherwise is a job of one rank.
 * Every rank makes the same calls, in the same order. Every function takes global tensors, and
 * gives the answer of a single process. Reading one with ambi_item or ambi_to_data gives its whole
 * value on every rank. A rank that exits with a failure ends the job.
 *
 * A local tensor that comes from data or from random numbers may differ from rank to rank, so to
 * use it with a global one is an error. Scalars, ambi_zeros and the like can be used with both. */
#ifndef AMBI_GLOBAL_H
#define AMBI_GLOBAL_H

#include <ambi/tensor.h>

AMBI_BEGIN_API

/* The first of these calls joins the job, and waits for the other ranks to do so. */
int ambi_rank(void);
int ambi_world_size(void);

/* The bytes of tensors that this rank has handed to collectives so far. */
int64_t ambi_bytes_sent(void);

/* Some ranks, arranged as a mesh. A placement lasts as long as the process, and equal ones are one
 * object. */
typedef struct ambi_placement ambi_placement;

/* The most axes that a mesh has. */
#define AMBI_MAX_MESH_AXES 8

/* `ranks` fill the mesh in C order. NULL after an error. */
const ambi_placement *ambi_make_placement(ambi_device device, const int64_t *ranks, ambi_dims mesh);
const ambi_placement *ambi_world_placement(void); /* every rank, along one axis */
ambi_dims ambi_placement_mesh(const ambi_placement *placement);
const int64_t *ambi_placement_ranks(const ambi_placement *placement);

/* An `sbp` has an item for each axis of a mesh: an axis of the tensor to split, which may count
 * from the end, or one of these. Of L elements over n ranks, the first L mod n get one more. */
#define AMBI_BROADCAST 1024   /* each rank has all of it */
#define AMBI_PARTIAL_SUM 1025 /* it is the sum of what the ranks have */

const ambi_placement *ambi_placement_of(ambi_tensor *x); /* NULL for a local tensor */
ambi_dims ambi_sbp_of(ambi_tensor *x);                   /* empty for a local tensor */

/* Lays out `x`, which is the whole value, in place, and returns it. The placement's first rank
 * supplies the value, or the place in the random stream. A recipe stays one, and each rank later
 * makes only its piece. */
ambi_tensor *ambi_place(ambi_tensor *x, const ambi_placement *placement, ambi_dims sbp);

/* If `x` is local, the tensor of which it is this rank's piece. If it is global, the same value in
 * another layout, or `x` itself; a NULL placement and an empty sbp then stand for those it has. */
ambi_tensor *ambi_to_global(ambi_tensor *x, const ambi_placement *placement, ambi_dims sbp);

/* This rank's piece, on the same memory. A rank outside the placement gets an empty vector. */
ambi_tensor *ambi_to_local(ambi_tensor *x);

AMBI_END_API
#endif
