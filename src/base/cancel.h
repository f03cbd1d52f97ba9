/* The library's side of <ambi/cancel.h>. */
#pragma once

#include <ambi/cancel.h>

/* Whether the calling thread watches any cancellation. */
bool ambi_is_cancellable(void);

/* Fails if one that it watches is cancelled. */
void ambi_check_cancellation(void);
