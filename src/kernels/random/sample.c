/* Draws element by element: loads and checks a tile of parameters, has the values made, and stores
 * them in their dtype. */
#include <float.h>
#include <math.h>

#include "base/error.h"
#include "base/threads.h"
#include "kernels/convert.h"
#include "kernels/random/tile.h"
#include "kernels/walk.h"

enum { TILE = AMBI_RANDOM_TILE, GRAIN = 8 /* tiles that are worth a thread */ };

static const ambi_domain ANY = {-INFINITY, INFINITY, "", .takes_nan = true};
static const ambi_domain FINITE = {-DBL_MAX, DBL_MAX, "be finite"};
static const ambi_domain NOT_NEGATIVE = {0, INFINITY, "not be negative", .takes_nan = true};
static const ambi_domain POSITIVE = {DBL_TRUE_MIN, INFINITY, "be positive", .takes_nan = true};
static const ambi_domain PROBABILITY = {0, 1, "be between 0 and 1"};
static const ambi_domain CHANCE = {DBL_TRUE_MIN, 1, "be above 0 and at most 1"};
static const ambi_domain MEAN_COUNT = {0, 9.223372e18, "be between 0 and 9.223372e18"};
static const ambi_domain TRIALS = {0, 0x1p53 - 1, "be a whole number from 0 to 2**53 - 1",
                                   .whole = true};

const ambi_distribution_facts ambi_distributions[] = {
#define DISTRIBUTION(name, caller, result, first, first_domain, second, second_domain)             \
    {caller, AMBI_GIVES_##result, {first, second}, {&first_domain, &second_domain}},
#include "kernels/random/distributions.def"
};

typedef union {
    _Alignas(AMBI_ALIGNMENT) f64 real[TILE];
    i64 integer[TILE];
} column;

typedef struct {
    ambi_key key;
    ambi_distribution distribution;
    int slope; /* the parameter to differentiate by, or -1 for the values themselves */
    const ambi_array *parameters, *out;
    const int64_t *whole, *start; /* NULL unless `out` is a block of a larger draw */
    ambi_walk walks[2];
    int64_t run; /* how many elements of `out` in a row are also adjacent in the draw */
} draw;

/* Checks */

bool ambi_check_domain(const char *caller, const char *parameter, const ambi_domain *domain,
                       const f64 *values, int count) {
    for (int i = 0; i < count && domain != &ANY; i++) {
        f64 x = values[i];
        bool inside = x >= domain->low && x <= domain->high && (!domain->whole || x == (f64)(i64)x);
        if (!inside && !(isnan(x) && domain->takes_nan)) {
            ambi_fail(AMBI_VALUE_ERROR, "%s: %s is %.9g, and must %s", caller, parameter, x,
                      domain->demand);
            return false;
        }
    }
    return true;
}

static void check_intervals(const f64 *low, const f64 *high, int count, ambi_dtype dtype) {
    f64 largest = dtype == AMBI_FLOAT16    ? 0x1.ffcp15
                  : dtype == AMBI_BFLOAT16 ? 0x1.fep127
                  : dtype == AMBI_FLOAT32  ? FLT_MAX
                                           : DBL_MAX;
    for (int i = 0; i < count; i++) {
        bool reversed = high[i] < low[i];
        if (reversed || low[i] < -largest || high[i] > largest || high[i] - low[i] > DBL_MAX) {
            ambi_fail(AMBI_VALUE_ERROR, "uniform: the range from %.9g to %.9g %s%s", low[i],
                      high[i], reversed ? "is reversed; swap its bounds" : "does not fit ",
                      reversed ? "" : ambi_dtypes[dtype].name);
            return;
        }
    }
}

/* Wide enough for an integer of either signedness. */
typedef __int128_t wide;

#define WIDE_FORMAT "%s%llu"
#define WIDE_PARTS(x) (x) < 0 ? "-" : "", (unsigned long long)((x) < 0 ? -(x) : (x))

static wide widen(ambi_dtype dtype, i64 bits) {
    return dtype == AMBI_UINT64 ? (wide)(u64)bits : bits;
}

static wide highest_in(ambi_dtype dtype) {
    int64_t bits = 8 * ambi_dtypes[dtype].size - ambi_is_kind(dtype, AMBI_SIGNED);
    return dtype == AMBI_BOOL ? 1 : ((wide)1 << bits) - 1;
}

static void check_ranges(bool inclusive, const ambi_array *bounds, const column *columns, int count,
                         ambi_dtype dtype) {
    wide highest = highest_in(dtype), lowest = ambi_is_kind(dtype, AMBI_SIGNED) ? -highest - 1 : 0;
    for (int i = 0; i < count; i++) {
        wide low = widen(bounds[0].dtype, columns[0].integer[i]);
        wide high = widen(bounds[1].dtype, columns[1].integer[i]), last = high - !inclusive;
        if (low > last || low < lowest || last > highest) {
            ambi_fail(AMBI_VALUE_ERROR,
                      "randint: the range from " WIDE_FORMAT " %s " WIDE_FORMAT " %s%s",
                      WIDE_PARTS(low), inclusive ? "through" : "up to", WIDE_PARTS(high),
                      low > last ? "is empty" : "does not fit ",
                      low > last ? "" : ambi_dtypes[dtype].name);
            return;
        }
    }
}

static void check_columns(ambi_distribution distribution, const ambi_array *parameters,
                          const column *columns, int count, ambi_dtype dtype) {
    const ambi_distribution_facts *facts = &ambi_distributions[distribution];
    for (int i = 0; i < ambi_parameter_count(distribution); i++)
        ambi_check_domain(facts->caller, facts->parameters[i], facts->domains[i], columns[i].real,
                          count);
    if (distribution == AMBI_SAMPLE_uniform)
        check_intervals(columns[0].real, columns[1].real, count, dtype);
    if (facts->result == AMBI_GIVES_INTEGER)
        check_ranges(distribution == AMBI_SAMPLE_through, parameters, columns, count, dtype);
}

void ambi_check_counts(const char *caller, const i64 *values, int64_t count, ambi_dtype dtype) {
    if (!ambi_is_kind(dtype, AMBI_INTEGER) || ambi_dtypes[dtype].size == sizeof(i64))
        return;
    wide highest = highest_in(dtype);
    for (int64_t i = 0; i < count; i++)
        if (values[i] > highest) {
            ambi_fail(AMBI_VALUE_ERROR, "%s: drew %lld, which does not fit %s; use a wider dtype",
                      caller, (long long)values[i], ambi_dtypes[dtype].name);
            return;
        }
}

static ambi_dtype parameter_type(ambi_distribution distribution) {
    return ambi_distributions[distribution].result == AMBI_GIVES_INTEGER ? AMBI_INT64
                                                                         : AMBI_FLOAT64;
}

void ambi_check_parameters(ambi_distribution distribution, const ambi_array *parameters,
                           ambi_dtype dtype) {
    column columns[2];
    columns[0].integer[0] = columns[1].integer[0] = 0;
    for (int i = 0; i < ambi_parameter_count(distribution); i++)
        ambi_convert(&columns[i], parameter_type(distribution), parameters[i].data,
                     parameters[i].dtype, 1);
    check_columns(distribution, parameters, columns, 1, dtype);
}

/* Tiles */

/* Loads a parameter's values for `count` places. Short rows go several at a time. */
static void load(column *to, const draw *d, int parameter, int64_t place, int64_t count) {
    const ambi_walk *walk = &d->walks[parameter];
    const ambi_array *array = &d->parameters[parameter];
    for (int64_t done = 0; done < count;) {
        ambi_stretch stretch = ambi_walk_at(walk, place + done, count - done);
        int64_t length = stretch.length, rows = 1;
        ambi_patch from = {(char *)array->data + stretch.offsets[0], array->dtype, 0,
                           walk->inner.strides[0]};
        if (length == walk->inner.size && walk->outer_count) {
            const ambi_axis *outer = &walk->outer[walk->outer_count - 1];
            rows = ambi_min64((count - done) / length,
                              outer->size - (place + done) / length % outer->size);
            from.row_stride = outer->strides[0];
        }
        ambi_patch patch = {(char *)&to->real[done], parameter_type(d->distribution),
                            length * (int64_t)sizeof(f64), sizeof(f64)};
        ambi_convert_patch(patch, from, rows, length);
        done += rows * length;
    }
}

static bool is_constant(const ambi_walk *walk) {
    return walk->outer_count == 0 && walk->inner.strides[0] == 0;
}

static int64_t index_in_draw(const draw *d, int64_t place) {
    if (!d->whole)
        return place;
    int64_t index = 0, stride = 1;
    for (int axis = d->out->ndim - 1; axis >= 0; axis--) {
        index += (d->start[axis] + place % d->out->shape[axis]) * stride;
        place /= d->out->shape[axis];
        stride *= d->whole[axis];
    }
    return index;
}

static void make_tile(const draw *d, const column *columns, int64_t place, int count) {
    const ambi_distribution_facts *facts = &ambi_distributions[d->distribution];
    ambi_dtype dtype = d->out->dtype;
    ambi_dtype made = facts->result == AMBI_GIVES_REAL    ? AMBI_FLOAT64
                      : facts->result == AMBI_GIVES_TRUTH ? AMBI_BOOL
                                                          : AMBI_INT64;
    column values;
    void *to = (char *)d->out->data + place * ambi_dtypes[dtype].size;
    ambi_random_tile tile = {d->key,      count,       dtype,
                             &columns[0], &columns[1], dtype == made ? to : (void *)&values};
    tile.key.first += index_in_draw(d, place);
    if (d->slope < 0)
        AMBI_ISA_PICK(ambi_samplers)->make[d->distribution](&tile);
    else
        ambi_make_slopes(&tile, d->distribution, d->slope);
    if (dtype == made)
        return;
    if (facts->result == AMBI_GIVES_COUNT)
        ambi_check_counts(facts->caller, values.integer, count, dtype);
    ambi_convert(to, dtype, &values, made, count);
}

/* No tile crosses the end of a run. A constant parameter is loaded once, for the longest. */
static void make_tiles(void *context, int64_t begin, int64_t end) {
    const draw *d = context;
    column columns[2] = {0};
    int64_t tiles = ambi_ceil_div(d->run, TILE);
    for (int64_t tile = begin; tile < end && ambi_ok(); tile++) {
        int64_t within = tile % tiles * TILE, place = tile / tiles * d->run + within;
        int count = (int)ambi_min64(TILE, d->run - within), unchecked = tile == begin;
        for (int i = 0; i < ambi_parameter_count(d->distribution); i++) {
            if (!is_constant(&d->walks[i]))
                load(&columns[i], d, i, place, count);
            else if (tile == begin)
                load(&columns[i], d, i, 0, ambi_min64(TILE, d->run));
            unchecked = is_constant(&d->walks[i]) ? unchecked : count;
        }
        if (unchecked)
            check_columns(d->distribution, d->parameters, columns, unchecked, d->out->dtype);
        if (ambi_ok())
            make_tile(d, columns, place, count);
    }
}

static void run(draw *d) {
    const ambi_array *out = d->out;
    for (int i = 0; i < ambi_parameter_count(d->distribution); i++) {
        ambi_walk_start(&d->walks[i]);
        for (int axis = 0; axis < out->ndim; axis++) {
            int64_t stride = ambi_broadcast_stride(&d->parameters[i], axis, out->ndim);
            ambi_walk_add(&d->walks[i], (ambi_axis){out->shape[axis], {stride}});
        }
    }
    d->run = 1;
    for (int axis = out->ndim - 1; axis >= 0; axis--) {
        d->run *= out->shape[axis];
        if (d->whole && d->whole[axis] != out->shape[axis])
            break;
    }
    if (ambi_array_count(out))
        ambi_parallel_for(ambi_array_count(out) / d->run * ambi_ceil_div(d->run, TILE), GRAIN,
                          make_tiles, d);
}

void ambi_sample(ambi_key key, ambi_distribution distribution, const ambi_array *parameters,
                 const ambi_array *out) {
    run(&(draw){key, distribution, -1, parameters, out});
}

void ambi_sample_slopes(ambi_key key, ambi_distribution distribution, int parameter,
                        const ambi_array *parameters, const ambi_array *out) {
    run(&(draw){key, distribution, parameter, parameters, out});
}

void ambi_sample_piece(ambi_key key, ambi_distribution distribution, int slope,
                       const ambi_array *parameters, const ambi_array *out, const int64_t *whole,
                       const int64_t *start) {
    run(&(draw){key, distribution, slope, parameters, out, whole, start});
}
