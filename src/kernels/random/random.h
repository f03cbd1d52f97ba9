/* Samples from Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
 *
 * A value is a function of its key, its parameters and its index in C order, and has the same bits
 * on every instruction set. tile.h says which of Philox's words it is made from. Results are dense,
 * and a parameter outside its domain is an AMBI_VALUE_ERROR. */
#pragma once

#include "kernels/array.h"

typedef struct {
    uint64_t seed, draw;
    int64_t first; /* the index of the result's first element: 0, unless it is a piece of a draw */
} ambi_key;

typedef enum {
#define DISTRIBUTION(name, ...) AMBI_SAMPLE_##name,
#include "kernels/random/distributions.def"
    AMBI_DISTRIBUTION_COUNT
} ambi_distribution;

/* What a distribution's values are made as, before they take the dtype that was asked for. */
typedef enum {
    AMBI_GIVES_REAL,    /* float64, for any real dtype */
    AMBI_GIVES_COUNT,   /* int64, for an integer or a real dtype; a value that does not fit fails */
    AMBI_GIVES_INTEGER, /* 64 bits, as are the bounds, which the dtype must be able to hold */
    AMBI_GIVES_TRUTH,   /* bool, for any dtype */
} ambi_sample_result;

/* A closed interval of the values that a parameter may have. */
typedef struct {
    double low, high;
    const char *demand; /* completes "it must ..." */
    bool takes_nan;     /* which then makes the value NaN */
    bool whole;
} ambi_domain;

typedef struct {
    const char *caller;
    ambi_sample_result result;
    const char *parameters[2];
    const ambi_domain *domains[2];
} ambi_distribution_facts;

extern const ambi_distribution_facts ambi_distributions[AMBI_DISTRIBUTION_COUNT];

static inline int ambi_parameter_count(ambi_distribution distribution) {
    return ambi_distributions[distribution].parameters[1] ? 2 : 1;
}

/* The parameters are not complex, and broadcast to `out`. */
void ambi_sample(ambi_key key, ambi_distribution distribution, const ambi_array *parameters,
                 const ambi_array *out);

/* Fails if a draw in `dtype` would refuse these parameters, each of which has one element. */
void ambi_check_parameters(ambi_distribution distribution, const ambi_array *parameters,
                           ambi_dtype dtype);

/* Whether a parameter is, or sets, the shape of a gamma variable. */
static inline bool ambi_is_gamma_shape(int64_t distribution, int64_t parameter) {
    bool first = distribution == AMBI_SAMPLE_gamma || distribution == AMBI_SAMPLE_log_gamma ||
                 distribution == AMBI_SAMPLE_chisquare || distribution == AMBI_SAMPLE_student_t;
    return (parameter == 0 && first) ||
           (distribution == AMBI_SAMPLE_beta && (parameter == 0 || parameter == 1));
}

/* The derivative of each value of ambi_sample by such a parameter, if the gamma variable keeps its
 * quantile. It is accurate to about 1e-10, but may round differently from machine to machine. */
void ambi_sample_slopes(ambi_key key, ambi_distribution distribution, int parameter,
                        const ambi_array *parameters, const ambi_array *out);

/* Either of those, for the block from `start` of a draw of shape `whole`. `slope` is the parameter,
 * or -1 for the values. */
void ambi_sample_piece(ambi_key key, ambi_distribution distribution, int slope,
                       const ambi_array *parameters, const ambi_array *out, const int64_t *whole,
                       const int64_t *start);

/* Draws from classes. These give int64, and the classes are the last axis of their real input. */

typedef enum {
    AMBI_ODDS_LOGITS,
    AMBI_ODDS_WEIGHTS,       /* with any positive sum */
    AMBI_ODDS_PROBABILITIES, /* with a sum of 1, to half the digits of their dtype */
} ambi_odds;

/* A class for each element of `out`, to which the other axes of `odds` broadcast. */
void ambi_sample_classes(ambi_key key, const ambi_array *odds, ambi_odds kind,
                         const ambi_array *out);

/* Classes drawn one after another from a vector of probabilities, and not put back. */
void ambi_sample_distinct(ambi_key key, const ambi_array *probabilities, const ambi_array *out);

/* How often each class comes up in `trials` draws. Both inputs broadcast to `out`, and the last
 * axis of `trials` has size 1. Fails if a count is beyond the dtype `fits`. */
void ambi_sample_counts(ambi_key key, const ambi_array *trials, const ambi_array *probabilities,
                        ambi_dtype fits, const ambi_array *out);

/* The start of a random order of the integers below `population`. Time and memory grow only with
 * the size of `out`. */
void ambi_sample_order(ambi_key key, int64_t population, const ambi_array *out);
