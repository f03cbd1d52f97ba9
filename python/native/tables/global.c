/* Global tensors. The classes of placements and sbps are in ambi/_placement.py. */
#include "dispatch/determine.h"
#include "dispatch/view.h"
#include "native/layouts.h"
#include "native/table.h"
#include "ops/global/agreement.h"
#include "ops/global/layouts.h"
#include "ops/global/stage.h"
#include "transport/job.h"

#define PLACEMENT(i) ambi_py_to_placement(call->function, OBJECT(i))
#define SBP(i) ambi_py_to_sbp(call->function, OBJECT(i))

static PyObject *bytes_sent_row(void) {
    if (ambi_is_tracing())
        ambi_fail(AMBI_CONVERSION_ERROR, "bytes_sent: a program cannot ask for it; ask outside");
    return PyLong_FromLongLong(ambi_bytes_sent());
}

static ambi_tensor *piece_of_whole_row(const ambi_py_call *call, ambi_tensor *x, ambi_dims sbp) {
    ambi_open_global_stage();
    return ambi_piece_of(x, ambi_sharding_from(call->function, PLACEMENT(1), &sbp, ambi_ndim(x)));
}

/* What can be shown of a global tensor with no help from other ranks, or NULL. */
static ambi_tensor *at_hand(ambi_tensor *x) {
    const ambi_sharding *sharding = ambi_sharding_of(x);
    if (sharding != ambi_broadcast_over(sharding->placement) || !ambi_holds_piece(sharding) ||
        ambi_is_remote(x) || x->recipe)
        return NULL;
    bool recording = ambi_set_recording(false);
    x = ambi_piece_of(x, sharding);
    ambi_set_recording(recording);
    return x;
}

static PyObject *description_row(ambi_tensor *x) {
    ambi_follow_leader(x);
    const ambi_sharding *sharding = ambi_sharding_of(x);
    if (!sharding)
        Py_RETURN_NONE;
    ambi_dims sbp = ambi_sbp_in(sharding);
    return Py_BuildValue("NN", ambi_py_wrap_placement(sharding->placement), ambi_py_wrap_sbp(&sbp));
}

FUNCTION(METHOD_ONLY, place, "self, placement, sbp -> Self",
         "Lays out the tensor, which is the whole value, in place. Returns it.\n\n"
         "The placement's first rank supplies the value, or the random numbers. An undetermined "
         "tensor stays so, and each rank later makes only its piece.",
         ambi_place(TENSOR(0), PLACEMENT(1), SBP(2)))
FUNCTION(METHOD_ONLY, to_global, "self, placement=None, sbp=None",
         "The global tensor of which this is a piece, or a global one's value in another layout.",
         ambi_to_global(TENSOR(0), PLACEMENT(1), SBP(2)))
FUNCTION(METHOD_ONLY, to_local, "self",
         "This rank's piece, on the same memory. Outside the placement, it is an empty vector.",
         ambi_to_local(TENSOR(0)))

FUNCTION(PRIVATE, rank, " -> int", "This process's number in its job, from 0.",
         PyLong_FromLong(ambi_rank()))
FUNCTION(PRIVATE, world_size, " -> int", "The number of processes in the job.",
         PyLong_FromLong(ambi_world_size()))
FUNCTION(PRIVATE, bytes_sent, " -> int",
         "The bytes of tensors that this rank has handed to collectives so far.", bytes_sent_row())
FUNCTION(PRIVATE, was_launched, " -> bool",
         "Whether this is one rank of several. It joins nothing.",
         PyBool_FromLong(ambi_was_launched()))
FUNCTION(PRIVATE, has_transport, " -> bool", "Whether the MPI module is installed.",
         PyBool_FromLong(ambi_has_transport()))
FUNCTION(PRIVATE, abort_job, " -> None", "Ends every rank, if there are others.",
         NOTHING(ambi_abort_job(1)))
FUNCTION(PRIVATE, check_placement, "placement -> None", "Raises unless the job has its ranks.",
         NOTHING(PLACEMENT(0)))
FUNCTION(PRIVATE, placed_with, "x, like",
         "`x`, which is the same on every rank, on the ranks of `like` if that is global.",
         ambi_placed_with(TENSOR(0), TENSOR(1)))
FUNCTION(PRIVATE, laid_out_as, "x, like",
         "`x`, which is global or the same on every rank, in the layout of `like`.",
         ambi_to_layout_of(TENSOR(0), TENSOR(1)))
FUNCTION(PRIVATE, piece_of_whole, "x, placement, sbp",
         "This rank's piece of `x`, which is the same on every rank.",
         piece_of_whole_row(call, TENSOR(0), SBP(2)))
FUNCTION(PRIVATE, global_description, "x -> tuple[Any, Any] | None",
         "The placement and sbp, as far as they are known; None for a local tensor.",
         description_row(TENSOR(0)))
FUNCTION(PRIVATE, at_hand, "x -> Tensor | None",
         "The whole of a global tensor, if this rank has it.", ambi_py_wrap(at_hand(TENSOR(0))))
