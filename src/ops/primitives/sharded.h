/* The sharding rules that are too long to stand beside their primitives. */
#pragma once

#include "ops/global/rules.h"

/* sharded_views.c. A split axis stays split when it is merged, divided or sliced, and the borders
 * between its pieces are then moved to where they are due. */
void ambi_offer_reshape(const ambi_launch *call, ambi_signatures *list);
void ambi_reshape_pieces(ambi_sharded_call *call);
bool ambi_reshape_rebalances(const ambi_sharded_call *call);

void ambi_offer_slice(const ambi_launch *call, ambi_signatures *list); /* and slice_update */
void ambi_slice_pieces(ambi_sharded_call *call);
void ambi_update_pieces(ambi_sharded_call *call);
bool ambi_slice_rebalances(const ambi_sharded_call *call);

/* sharded_reduce.c. Along a split axis a sum is partial. Other reductions gather what each rank has
 * found, and reduce that. */
void ambi_offer_reduction(const ambi_launch *call, ambi_signatures *list);
void ambi_reduce_pieces(ambi_sharded_call *call);

/* sharded_gather.c. Where the indexed axis is split, as a vocabulary is, each rank serves the
 * indices that fall in its piece. */
void ambi_offer_gather(const ambi_launch *call, ambi_signatures *list); /* and scatter */
void ambi_gather_pieces(ambi_sharded_call *call);
void ambi_scatter_pieces(ambi_sharded_call *call);
