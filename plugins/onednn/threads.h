/* oneDNN's OpenMP threads. With a build of it on another runtime, these do nothing. */
#pragma once

/* One in a forked child, which would wait for ever for its parent's. */
int usable_threads(int threads);

/* Sets how many the calling thread's primitives use, and returns the number before. */
int use_threads(int count);

/* For ambi_backend.lend_threads. */
void lend_threads(int threads, void (*work)(int thread));
