/* A parallel region whose work is many small tasks, for kernels that run long enough for one core
 * to fall behind another: a slower kind of core, or one that is shared.
 *
 * Each part has a range of the tasks, and goes through it in order, so that it finds in its cache
 * what neighbours have in common. It then takes tasks off the ends of the others' ranges. Who runs
 * a task varies, so its result must not depend on that. */
#pragma once

#include "base/threads.h"

typedef struct ambi_tasks ambi_tasks;

/* How many tasks for each part leave little to wait for at the end. */
enum { AMBI_TASKS_PER_PART = 8 };

/* Calls `work` for each part that finds a task left. */
void ambi_parallel_tasks(int parts, int64_t count, void (*work)(void *context, ambi_tasks *tasks),
                         void *context);

/* Stores a task for this part to do, or says that none is left. */
bool ambi_next_task(ambi_tasks *tasks, int64_t *task);
