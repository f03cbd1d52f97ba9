/* Gamma, Poisson and binomial values, which take a varying number of attempts.
 *
 * An attempt is a function of an element's parameters and one block, without branches, and gives
 * NaN if it is rejected. The elements still left are gathered after each round, so every round
 * runs on full vectors. */

typedef void (*attempts)(f64 *values, const f64 *a, const f64 *b, const block_room *room,
                         int count);

/* Makes attempts for each of the tile's `values` that is NaN, until none is. */
static void settle(f64 *values, const ambi_random_tile *tile, const f64 *a, const f64 *b,
                   attempts attempt, u64 layer) {
    int places[TILE], left = 0;
    for (int i = 0, count = tile->count; i < count; i++) {
        places[left] = i;
        left += __builtin_isnan(values[i]);
    }
    for (; left; layer += LAYERS_PER_ATTEMPT) {
        f64 left_a[TILE], left_b[TILE], tried[TILE];
        block_room room;
        int count = left;
        for (int i = 0; i < count; i++) {
            left_a[i] = a[places[i]];
            left_b[i] = b[places[i]];
        }
        whole_blocks(&room, tile, places, count, layer);
        attempt(tried, left_a, left_b, &room, count);
        left = 0;
        for (int i = 0; i < count; i++) {
            values[places[i]] = tried[i];
            places[left] = places[i];
            left += __builtin_isnan(tried[i]);
        }
    }
}

/* Gamma, after Marsaglia and Tsang (2000). With d = shape - 1/3 and t a normal value over
 * 3 sqrt(d), the value d (1 + t)^3 is accepted with probability exp(3d R), where R is what the
 * first three terms of the series leave of log(1 + t). The bound R >= -t^4 / (4 min(1, 1 + t))
 * settles most attempts with no logarithm, and nearly all where d is so large that R cancels. */
AMBI_INLINE f64 try_gamma(f64 d, u64 low, u64 high, bool thorough) {
    f64 normal = normal_radius(low) * quarter_sine(2 * short_fraction(high) - 1);
    f64 t = normal / (3 * __builtin_sqrt(d)), root = 1 + t, u = short_fraction(high << 32);
    bool accepted = (1 - u) * (t < 0 ? root : 1) > 0.75 * (d * t * t) * (t * t);
    if (thorough)
        accepted |= log_f64(u) < 3 * d * (log1p_f64(t) - t * (1 - t * (0.5 - t * (1.0 / 3))));
    return accepted ? root * root * root : NOT_YET;
}

static void attempt_gamma(f64 *cubes, const f64 *d, const f64 *unused, const block_room *room,
                          int count) {
    (void)unused;
    EACH (i, count)
        cubes[i] = try_gamma(d[i], room->low[i], room->high[i], true);
}

/* A shape below 1 is raised by 1, and the value multiplied by u^(1 / shape). */
static void gamma_parts(ambi_gamma_parts *parts, const ambi_random_tile *tile, const f64 *shapes,
                        int which) {
    const int count = count_of(tile);
    f64 d[TILE];
    block_room room;
    whole_blocks(&room, tile, NULL, count, BLOCK_LAYER + which);
    EACH (i, count) {
        f64 shape = shapes[i] < 1e300 ? shapes[i] : 1e300; /* infinity and NaN must end too */
        d[i] = shape + (shape < 1 ? 2.0 / 3 : -1.0 / 3);
        parts->base[i] = try_gamma(d[i], room.low[i], room.high[i], false);
    }
    settle(parts->base, tile, d, d, attempt_gamma, BLOCK_LAYER + which);
    EACH (i, count) {
        parts->base[i] *= shapes[i] + (shapes[i] < 1 ? 2.0 / 3 : -1.0 / 3);
        parts->boost[i] = 0;
    }
    if (any_below(shapes, count, 1)) {
        word_room words;
        const u64 *bits = double_words(&words, tile->key, count, PLAIN_LAYER + which);
        EACH (i, count)
            parts->boost[i] = log_f64(open_fraction(bits[i])) * (shapes[i] < 1 ? 1 : 0);
    }
}

/* Counts with a mean below SMALL_MEAN are found by walking up the distribution function, and
 * others by transformed rejection (Hörmann, 1993). */
#define SMALL_MEAN 10

/* The state of that walk. The probability of k + 1 is that of k times (rate - k decay) / (k + 1).
 * An element that does not walk has no rate, and the value NaN. */
typedef struct {
    f64 mass[TILE], rate[TILE], decay[TILE];
} count_walk;

static void walk_up(f64 *values, count_walk *walk, const ambi_random_tile *tile) {
    const int count = count_of(tile);
    f64 rest[TILE], walking = 1;
    block_room room;
    whole_blocks(&room, tile, NULL, count, PLAIN_LAYER);
    EACH (i, count)
        rest[i] = open_fraction(room.low[i]);
    for (int k = 0; walking > 0; k++) {
        f64 inverse = 1.0 / (k + 1);
        walking = 0;
#pragma omp simd reduction(+ : walking)
        for (int i = 0; i < count; i++) {
            f64 next = walk->mass[i] * ((walk->rate[i] - k * walk->decay[i]) * inverse);
            rest[i] -= walk->mass[i];
            /* Rounding may leave a rest that the whole tail cannot use up. */
            f64 step = ((rest[i] > 0) & (next > 0x1p-64)) ? 1 : 0;
            walk->mass[i] = next * step;
            values[i] += step;
            walking += step;
        }
    }
}

/* log((z - 1)!) less Stirling's (z - 1/2) log z - z + log(2 pi) / 2, for a whole z >= 1. */
AMBI_INLINE f64 stirling_error(f64 z) {
    f64 r = 1 / z;
    f64 error = r * POLY5(f64, r * r, 1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188);
    error = z == 5 ? 0.016644691189821193 : error;
    error = z == 4 ? 0.020790672103765093 : error;
    error = z == 3 ? 0.02767792568499834 : error;
    error = z == 2 ? 0.0413406959554093 : error;
    return z == 1 ? 0.08106146679532726 : error;
}

/* The algorithm PTRS. Its value is an offset from the mean's whole part, and the probability is
 * written in that offset too, so both stay exact where a float64 cannot hold the count. */
static void attempt_poisson(f64 *offsets, const f64 *means, const f64 *wholes,
                            const block_room *room, int count) {
    EACH (i, count) {
        f64 mean = means[i], fraction = mean - wholes[i];
        f64 b = 0.931 + 2.53 * __builtin_sqrt(mean), a = -0.059 + 0.02483 * b;
        f64 u = open_fraction(room->low[i]) - 0.5, steepness = 1 / (0.5 - __builtin_fabs(u));
        f64 offset = __builtin_floor((2 * a * steepness + b) * u + fraction + 0.43);
        f64 height = open_fraction(room->high[i]) * (1.1239 * (b - 3.4) + 1.1328) /
                     ((b - 3.4) * (a * steepness * steepness + b));
        f64 k = wholes[i] + offset, excess = offset + 1 - fraction;
        f64 log_mass = excess - k * log1p_f64(excess / mean) - stirling_error(k + 1);
        bool accepted = log_f64(height * height * (2 * PI) * (k + 1)) <= 2 * log_mass;
        offsets[i] = (accepted & (k >= 0)) ? offset : NOT_YET;
    }
}

static void make_poisson(const ambi_random_tile *tile) {
    const int count = count_of(tile);
    const f64 *means = tile->a;
    f64 offsets[TILE], wholes[TILE];
    EACH (i, count) {
        wholes[i] = means[i] < SMALL_MEAN ? 0 : __builtin_floor(means[i]);
        offsets[i] = means[i] < SMALL_MEAN ? 0 : NOT_YET;
    }
    if (any_below(means, count, SMALL_MEAN)) {
        count_walk walk;
        EACH (i, count) {
            walk.rate[i] = means[i] < SMALL_MEAN ? means[i] : 0;
            walk.decay[i] = 0;
            walk.mass[i] = exp_f64(-walk.rate[i]);
        }
        walk_up(offsets, &walk, tile);
    }
    settle(offsets, tile, means, wholes, attempt_poisson, BLOCK_LAYER);
    for (int i = 0; i < count; i++)
        ((i64 *)tile->out)[i] = (i64)wholes[i] + (i64)offsets[i];
}

/* The algorithm BTRS, for p <= 1/2. The logarithm of the probability of k over that of the mode is
 * written in their difference, so that it does not cancel for a large n. */
static void attempt_binomial(f64 *values, const f64 *trials, const f64 *chances,
                             const block_room *room, int count) {
    EACH (i, count) {
        f64 n = trials[i], p = chances[i], q = 1 - p, spread = __builtin_sqrt(n * p * q);
        f64 b = 1.15 + 2.53 * spread, a = -0.0873 + 0.0248 * b + 0.01 * p;
        f64 u = open_fraction(room->low[i]) - 0.5, steepness = 1 / (0.5 - __builtin_fabs(u));
        f64 mode = __builtin_floor((n + 1) * p);
        f64 offset = __builtin_floor((2 * a * steepness + b) * u + (n * p - mode) + 0.5);
        f64 height = open_fraction(room->high[i]) * (2.83 * b + 5.1) * spread /
                     (b * (a * steepness * steepness + b));
        f64 k = mode + offset, hits = mode + 1, misses = n - mode + 1;
        f64 log_ratio = offset * log_f64(p * misses / (q * hits)) -
                        (k + 0.5) * log1p_f64(offset / hits) -
                        (n - k + 0.5) * log1p_f64(-offset / misses) + stirling_error(hits) +
                        stirling_error(misses) - stirling_error(k + 1) - stirling_error(n - k + 1);
        values[i] = ((log_f64(height) <= log_ratio) & (k >= 0) & (k <= n)) ? k : NOT_YET;
    }
}

/* Counts the rarer of the two outcomes. */
static void make_binomial(const ambi_random_tile *tile) {
    const int count = count_of(tile);
    const f64 *n = tile->a, *p = tile->b;
    f64 values[TILE], chances[TILE], means[TILE];
    EACH (i, count) {
        chances[i] = p[i] > 0.5 ? 1 - p[i] : p[i];
        means[i] = n[i] * chances[i];
        values[i] = means[i] < SMALL_MEAN ? 0 : NOT_YET;
    }
    if (any_below(means, count, SMALL_MEAN)) {
        count_walk walk;
        EACH (i, count) {
            f64 chance = means[i] < SMALL_MEAN ? chances[i] : 0;
            walk.decay[i] = chance / (1 - chance);
            walk.rate[i] = n[i] * walk.decay[i];
            walk.mass[i] = exp_f64(n[i] * log1p_f64(-chance));
        }
        walk_up(values, &walk, tile);
    }
    settle(values, tile, n, chances, attempt_binomial, BLOCK_LAYER);
    for (int i = 0; i < count; i++)
        ((i64 *)tile->out)[i] = (i64)(p[i] > 0.5 ? n[i] - values[i] : values[i]);
}
