/* The runtime is looked up, not linked, so that it is the very one that oneDNN uses. GNU's, LLVM's
 * and Intel's all have GOMP_parallel. */
#include "threads.h"

#include <dlfcn.h>
#include <stddef.h>
#include <unistd.h>

static struct {
    void (*parallel)(void (*body)(void *), void *data, unsigned threads, unsigned flags);
    void (*set_count)(int count);
    int (*count)(void), (*number)(void);
    pid_t process;
} openmp;

__attribute__((constructor)) static void find_runtime(void) {
    openmp.parallel = dlsym(RTLD_DEFAULT, "GOMP_parallel");
    openmp.set_count = dlsym(RTLD_DEFAULT, "omp_set_num_threads");
    openmp.count = dlsym(RTLD_DEFAULT, "omp_get_max_threads");
    openmp.number = dlsym(RTLD_DEFAULT, "omp_get_thread_num");
    openmp.process = getpid();
}

int usable_threads(int threads) {
    return getpid() == openmp.process ? threads : 1;
}

int use_threads(int count) {
    if (!openmp.count || !openmp.set_count)
        return count;
    int before = openmp.count();
    openmp.set_count(usable_threads(count));
    return before;
}

static void call_work(void *work) {
    (*(void (**)(int))work)(openmp.number());
}

void lend_threads(int threads, void (*work)(int thread)) {
    if (openmp.parallel && openmp.number && usable_threads(threads) > 1)
        openmp.parallel(call_work, &work, (unsigned)threads, 0);
    else
        work(0);
}
