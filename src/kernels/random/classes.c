/* Draws from rows of logits or probabilities. Weights are added up in float64 and in order, so a
 * class of no weight is never drawn, and the sums do not depend on the machine. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/threads.h"
#include "kernels/convert.h"
#include "kernels/random/tile.h"
#include "kernels/sort.h"
#include "kernels/walk.h"
#include "kernels/workspace.h"

enum { TILE = AMBI_RANDOM_TILE, GRAIN = 4096 /* classes or values that are worth a thread */ };

typedef struct {
    const char *caller, *name; /* to blame */
    ambi_odds kind;
    ambi_patch odds;
    int64_t classes;
    f64 peak; /* of logits */
} row;

static row first_row(const char *caller, const char *name, const ambi_array *odds, ambi_odds kind) {
    ambi_patch patch = {odds->data, odds->dtype, 0, ambi_byte_stride(odds, odds->ndim - 1)};
    return (row){caller, name, kind, patch, odds->shape[odds->ndim - 1]};
}

/* Stores a tile of the row from `start` on, and returns its length. */
static int read_tile(f64 *to, const row *r, int64_t start) {
    int count = (int)ambi_min64(TILE, r->classes - start);
    ambi_patch from = r->odds;
    from.data += start * from.stride;
    ambi_convert_patch((ambi_patch){(char *)to, AMBI_FLOAT64, 0, sizeof(f64)}, from, 1, count);
    return count;
}

static int read_weights(f64 *to, const row *r, int64_t start) {
    static const ambi_domain weight = {0, DBL_MAX, "be finite and not negative"};
    int count = read_tile(to, r, start);
    if (r->kind == AMBI_ODDS_LOGITS)
        AMBI_ISA_PICK(ambi_samplers)->exponentiate(to, count, r->peak);
    else
        ambi_check_domain(r->caller, r->name, &weight, to, count);
    return count;
}

static f64 find_peak(const row *r) {
    static const ambi_domain logit = {-INFINITY, DBL_MAX, "be finite or -inf"};
    f64 logits[TILE], peak = -INFINITY;
    for (int64_t start = 0; start < r->classes; start += TILE) {
        int count = read_tile(logits, r, start);
        ambi_check_domain(r->caller, r->name, &logit, logits, count);
        for (int i = 0; i < count; i++)
            peak = logits[i] > peak ? logits[i] : peak;
    }
    if (peak == -INFINITY)
        ambi_fail(AMBI_VALUE_ERROR, "%s: every logit of a row is -inf; one must be finite",
                  r->caller);
    return peak;
}

static void check_total(const row *r, f64 total) {
    ambi_dtype dtype = r->odds.dtype;
    f64 epsilon = dtype == AMBI_BFLOAT16  ? 0x1p-7
                  : dtype == AMBI_FLOAT16 ? 0x1p-10
                  : dtype == AMBI_FLOAT32 ? FLT_EPSILON
                                          : DBL_EPSILON;
    if (r->kind == AMBI_ODDS_PROBABILITIES && !(fabs(total - 1) <= sqrt(epsilon)))
        ambi_fail(AMBI_VALUE_ERROR,
                  "%s: the probabilities add up to %.9g, not 1; divide them by their sum",
                  r->caller, total);
    if (!(total > 0 && total <= DBL_MAX))
        ambi_fail(AMBI_VALUE_ERROR,
                  "%s: the weights add up to %g; that must be positive and finite", r->caller,
                  total);
}

/* With replacement */

typedef struct {
    row first;
    ambi_walk rows;   /* over the odds and the result */
    ambi_walk values; /* over the part of the result that one row is for */
    char *out;        /* holds each value's uniform number at first */
} class_draw;

/* One row's running sums. For a few values from many classes, only each tile's last is kept. */
typedef struct {
    row row;
    f64 *sums;
    int64_t count;
    bool by_tile;
    const ambi_walk *values;
    char *out;
} ladder;

static int add_up_tile(f64 *sums, const row *r, int64_t start, f64 sum) {
    int count = read_weights(sums, r, start);
    for (int i = 0; i < count; i++)
        sums[i] = sum += sums[i];
    return count;
}

static void build(ladder *l) {
    if (l->row.kind == AMBI_ODDS_LOGITS)
        l->row.peak = find_peak(&l->row);
    f64 tile[TILE], total = 0;
    for (int64_t start = 0; start < l->row.classes && ambi_ok(); start += TILE) {
        f64 *sums = l->by_tile ? tile : l->sums + start;
        total = sums[add_up_tile(sums, &l->row, start, total) - 1];
        if (l->by_tile)
            l->sums[start / TILE] = total;
    }
    check_total(&l->row, total);
}

/* The position of the first sum above `point`, which is below the last. */
static int64_t first_above(const f64 *sums, int64_t count, f64 point) {
    int64_t low = 0;
    for (; count > 1; count -= count / 2)
        low += -(int64_t)(sums[low + count / 2 - 1] <= point) & count / 2;
    return low;
}

static int64_t class_at(const ladder *l, f64 fraction) {
    f64 total = l->sums[l->count - 1], point = fraction * total;
    point = point < total ? point : nextafter(total, 0);
    int64_t rung = first_above(l->sums, l->count, point);
    if (!l->by_tile)
        return rung;
    f64 sums[TILE];
    int count = add_up_tile(sums, &l->row, rung * TILE, rung ? l->sums[rung - 1] : 0);
    return rung * TILE + first_above(sums, count, point);
}

static void draw_values(void *context, int64_t begin, int64_t end) {
    const ladder *l = context;
    while (begin < end) {
        ambi_stretch stretch = ambi_walk_at(l->values, begin, end - begin);
        for (int64_t i = 0; i < stretch.length; i++) {
            u64 *value = (u64 *)(l->out + stretch.offsets[0] + i * l->values->inner.strides[0]);
            *value = (u64)class_at(l, f64_of_bits(*value));
        }
        begin += stretch.length;
    }
}

static void draw_rows(void *context, int64_t begin, int64_t end) {
    const class_draw *d = context;
    int64_t tiles = ambi_ceil_div(d->first.classes, TILE);
    ladder l = {d->first, .by_tile = d->values.count < tiles / 16, .values = &d->values};
    l.count = l.by_tile ? tiles : d->first.classes;
    l.sums = ambi_workspace_take(l.count * (int64_t)sizeof(f64));
    for (int64_t i = begin; i < end && ambi_ok(); i++) {
        ambi_stretch place = ambi_walk_at(&d->rows, i, 1);
        l.row.odds.data = d->first.odds.data + place.offsets[0];
        l.out = d->out + place.offsets[1];
        build(&l);
        ambi_parallel_for(d->values.count, GRAIN, draw_values, &l);
    }
    ambi_workspace_return(l.sums, l.count * (int64_t)sizeof(f64));
}

static void draw_standard(ambi_key key, ambi_distribution distribution, f64 a, f64 b,
                          const ambi_array *out) {
    ambi_array parameters[] = {{&a, AMBI_FLOAT64}, {&b, AMBI_FLOAT64}}, reals = *out;
    reals.dtype = AMBI_FLOAT64;
    ambi_sample(key, distribution, parameters, &reals);
}

void ambi_sample_classes(ambi_key key, const ambi_array *odds, ambi_odds kind,
                         const ambi_array *out) {
    const char *caller = kind == AMBI_ODDS_PROBABILITIES ? "choice" : "categorical";
    const char *name = kind == AMBI_ODDS_LOGITS ? "a logit" : "an element of p";
    class_draw d = {first_row(caller, name, odds, kind), .out = out->data};
    ambi_walk_start(&d.rows);
    ambi_walk_start(&d.values);
    for (int axis = 0; axis < out->ndim; axis++) {
        int64_t stride = ambi_broadcast_stride(odds, axis, out->ndim + 1);
        if (stride)
            ambi_walk_add(&d.rows,
                          (ambi_axis){out->shape[axis], {stride, ambi_byte_stride(out, axis)}});
        else
            ambi_walk_add(&d.values, (ambi_axis){out->shape[axis], {ambi_byte_stride(out, axis)}});
    }
    draw_standard(key, AMBI_SAMPLE_uniform, 0, 1, out);
    ambi_parallel_for(d.rows.count, ambi_ceil_div(GRAIN, d.first.classes + d.values.count),
                      draw_rows, &d);
}

/* Without replacement. Each class arrives after an exponential time whose rate is its probability,
 * and the first to arrive are drawn (Efraimidis and Spirakis, 2006). */

/* Divides standard exponential `times` by the rates, and counts the classes that ever arrive. */
static int64_t scale_times(f64 *times, const row *r) {
    f64 weights[TILE], total = 0;
    int64_t possible = 0;
    for (int64_t start = 0; start < r->classes; start += TILE) {
        for (int i = 0, count = read_weights(weights, r, start); i < count; i++, times++) {
            *times = weights[i] > 0 ? *times * 0x1p-64 / weights[i] : INFINITY; /* no overflow */
            possible += weights[i] > 0;
            total += weights[i];
        }
    }
    check_total(r, total);
    return possible;
}

void ambi_sample_distinct(ambi_key key, const ambi_array *probabilities, const ambi_array *out) {
    row r = first_row("choice", "an element of p", probabilities, AMBI_ODDS_PROBABILITIES);
    int64_t wanted = ambi_array_count(out), bytes = r.classes * (int64_t)sizeof(f64), stride = 1;
    ambi_array times = {ambi_buffer_new(bytes), AMBI_FLOAT64, 1, &r.classes, &stride};
    if (!times.data)
        return;
    draw_standard(key, AMBI_SAMPLE_exponential, 1, 0, &times);
    int64_t possible = scale_times(times.data, &r);
    if (possible < wanted)
        ambi_fail(AMBI_VALUE_ERROR,
                  "choice: cannot draw %lld without replacement, as p is above 0 for only %lld",
                  (long long)wanted, (long long)possible);
    if (ambi_ok())
        ambi_sort_positions(&times, 0, false,
                            &(ambi_array){out->data, AMBI_INT64, 1, &wanted, &stride});
    ambi_buffer_free(times.data, bytes);
}

/* Counts. The classes are halved again and again, and a binomial value splits the count of each
 * range between its halves. So all the splits of one width are drawn together, whether there are
 * many rows or many classes. It all happens in the result: the element at which an upper half
 * starts holds that half's share of the range until it holds its count. */

typedef struct {
    ambi_key key;
    row first;
    const ambi_array *trials;
    ambi_dtype fits;
    ambi_walk rows; /* over the probabilities and the trials */
    u64 *out;
} count_draw;

static void find_shares(u64 *cells, const row *r) {
    f64 weights[TILE];
    for (int64_t start = 0; start < r->classes; start += TILE)
        memcpy(cells + start, weights, (size_t)read_weights(weights, r, start) * sizeof(f64));
    for (int64_t half = 1; half < r->classes; half *= 2) {
        for (int64_t upper = half; upper < r->classes; upper += 2 * half) {
            f64 weight = f64_of_bits(cells[upper]), sum = f64_of_bits(cells[upper - half]) + weight;
            cells[upper - half] = bits_of_f64(sum);
            cells[upper] = bits_of_f64(weight > 0 ? weight / sum : 0);
        }
    }
    check_total(r, f64_of_bits(cells[0]));
}

static void start_row(const count_draw *d, int64_t index) {
    ambi_stretch place = ambi_walk_at(&d->rows, index, 1);
    row r = d->first;
    r.odds.data += place.offsets[0];
    u64 *cells = d->out + index * r.classes;
    find_shares(cells, &r);
    f64 trials;
    ambi_convert(&trials, AMBI_FLOAT64, (char *)d->trials->data + place.offsets[1],
                 d->trials->dtype, 1);
    if (ambi_check_domain(r.caller, "n", ambi_distributions[AMBI_SAMPLE_binomial].domains[0],
                          &trials, 1))
        cells[0] = (u64)trials;
}

static void split(const count_draw *d, const int64_t *uppers, int count, int64_t half) {
    f64 trials[TILE], shares[TILE];
    u64 drawn[TILE];
    for (int i = 0; i < count; i++) {
        trials[i] = (f64)(i64)d->out[uppers[i] - half];
        shares[i] = f64_of_bits(d->out[uppers[i]]);
    }
    ambi_random_tile tile = {d->key, count, AMBI_INT64, trials, shares, drawn, uppers};
    AMBI_ISA_PICK(ambi_samplers)->make[AMBI_SAMPLE_binomial](&tile);
    for (int i = 0; i < count; i++) {
        d->out[uppers[i]] = drawn[i];
        d->out[uppers[i] - half] -= drawn[i];
    }
}

static void split_rows(const count_draw *d, int64_t begin, int64_t end, int64_t half) {
    int64_t uppers[TILE], classes = d->first.classes;
    int count = 0;
    for (int64_t i = begin; i < end; i++) {
        for (int64_t upper = half; upper < classes; upper += 2 * half) {
            uppers[count++] = i * classes + upper;
            if (count == TILE) {
                split(d, uppers, count, half);
                count = 0;
            }
        }
    }
    if (count)
        split(d, uppers, count, half);
}

static void count_rows(void *context, int64_t begin, int64_t end) {
    const count_draw *d = context;
    int64_t width = 1;
    while (width < d->first.classes)
        width *= 2;
    for (int64_t stop; begin < end; begin = stop) {
        stop = ambi_min64(begin + TILE, end);
        for (int64_t i = begin; i < stop && ambi_ok(); i++)
            start_row(d, i);
        for (int64_t half = width / 2; half && ambi_ok(); half /= 2)
            split_rows(d, begin, stop, half);
        if (ambi_ok())
            ambi_check_counts(d->first.caller, (const i64 *)d->out + begin * d->first.classes,
                              (stop - begin) * d->first.classes, d->fits);
    }
}

void ambi_sample_counts(ambi_key key, const ambi_array *trials, const ambi_array *probabilities,
                        ambi_dtype fits, const ambi_array *out) {
    row first =
        first_row("multinomial", "an element of pvals", probabilities, AMBI_ODDS_PROBABILITIES);
    count_draw d = {key, first, trials, fits, .out = out->data};
    ambi_walk_start(&d.rows);
    for (int axis = 0; axis < out->ndim - 1; axis++)
        ambi_walk_add(&d.rows, (ambi_axis){out->shape[axis],
                                           {ambi_broadcast_stride(probabilities, axis, out->ndim),
                                            ambi_broadcast_stride(trials, axis, out->ndim)}});
    ambi_parallel_for(d.rows.count, ambi_ceil_div(GRAIN, first.classes), count_rows, &d);
}
