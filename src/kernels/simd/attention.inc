/* Attention for a block of queries, in type T. */

typedef struct {
    T scores[AMBI_SCORE_TILE], mask[AMBI_SCORE_TILE], slopes[AMBI_SCORE_TILE];
    T transposed[]; /* the queries, and then the result's gradient */
} NAME(scratch);

/* Weights too small to matter are zero, because products of subnormals are slow. */
AMBI_INLINE T NAME(weight)(T score) {
    T weight = NAME(exp)(score < NEGLIGIBLE ? NEGLIGIBLE : score);
    return score < NEGLIGIBLE ? 0 : weight;
}

static void NAME(masked_scores)(const tile *t, NAME(scratch) * memory) {
    const ambi_query_block *b = t->block;
    T *scores = memory->scores;
    score(t, scores, AMBI_ATTENTION_KEY, memory->transposed, b->width, b->scoring.scale);
    ambi_matrix mask = query_rows(t, AMBI_ATTENTION_MASK);
    if (mask.data) {
        load_transposed(t, memory->mask, ambi_matrix_at(mask, 0, t->key, t->size), t->keys);
        T pivot = b->scoring.mask_replaces ? 0 : NAN; /* nothing is above or below NaN */
#pragma omp simd
        for (int64_t i = 0; i < t->keys * t->span; i++)
            scores[i] = memory->mask[i] < pivot || memory->mask[i] > pivot
                            ? memory->mask[i]
                            : scores[i] + memory->mask[i];
    }
    int span = (int)t->span;
    for (int64_t key = ambi_max64(b->first + 1 - t->key, 0); b->scoring.causal && key < t->keys;
         key++) {
        int earlier = (int)(t->key + key - b->first);
        T *row = scores + key * span;
#pragma omp simd
        for (int query = 0; query < span; query++)
            row[query] = query < earlier ? -INFINITY : row[query];
    }
}

/* Forward */

/* The softmax of each query over the keys so far. */
typedef struct {
    T largest[AMBI_QUERY_BLOCK], shift[AMBI_QUERY_BLOCK], total[AMBI_QUERY_BLOCK];
    T factor[AMBI_QUERY_BLOCK]; /* that brings earlier weights up to date */
} NAME(running);

/* Turns the scores into weights that are not yet divided by the total. */
static void NAME(weigh)(const tile *t, T *scores, NAME(running) * r) {
    int64_t span = t->span;
    memcpy(r->factor, r->largest, sizeof r->factor);
    for (int64_t key = 0; key < t->keys; key++) {
        const T *row = scores + key * span;
#pragma omp simd
        for (int64_t q = 0; q < span; q++)
            r->largest[q] = row[q] > r->largest[q] ? row[q] : r->largest[q];
    }
    T sums[AMBI_QUERY_BLOCK] = {0};
#pragma omp simd
    for (int64_t q = 0; q < span; q++) {
        r->shift[q] = r->largest[q] == -INFINITY ? 0 : r->largest[q];
        r->factor[q] = NAME(weight)(r->factor[q] - r->shift[q]);
    }
    if (span == 1) {
#pragma omp simd
        for (int64_t key = 0; key < t->keys; key++)
            scores[key] = NAME(weight)(scores[key] - r->shift[0]);
        for (int64_t key = 0; key < t->keys; key++)
            sums[0] += scores[key];
    }
    for (int64_t key = 0; key < t->keys && span > 1; key++) {
        T *row = scores + key * span;
#pragma omp simd
        for (int64_t q = 0; q < span; q++) {
            row[q] = NAME(weight)(row[q] - r->shift[q]);
            sums[q] += row[q];
        }
    }
#pragma omp simd
    for (int64_t q = 0; q < span; q++)
        r->total[q] = r->total[q] * r->factor[q] + sums[q];
}

static void NAME(scale_results)(const tile *t, const T *factors) {
    int64_t width = t->block->value_width;
    T *results = (T *)query_rows(t, AMBI_ATTENTION_RESULT).data;
    for (int64_t q = 0; q < t->block->count; q++) {
        T factor = factors[q];
#pragma omp simd
        for (int64_t i = 0; i < width; i++)
            results[q * width + i] *= factor;
    }
}

static void NAME(forward)(const ambi_query_block *b) {
    NAME(scratch) *memory = b->scratch;
    NAME(running) r = {0};
    for (int q = 0; q < AMBI_QUERY_BLOCK; q++)
        r.largest[q] = -INFINITY;
    tile t = before_first_tile(b, DTYPE);
    load_transposed(&t, memory->transposed, query_rows(&t, AMBI_ATTENTION_QUERY), b->width);
    if (b->keys == 0)
        clear_queries(&t, AMBI_ATTENTION_RESULT, b->value_width);
    while (next_tile(&t)) {
        NAME(masked_scores)(&t, memory);
        NAME(weigh)(&t, memory->scores, &r);
        if (t.key > 0)
            NAME(scale_results)(&t, r.factor);
        add_to_queries(&t, AMBI_ATTENTION_RESULT, memory->scores, AMBI_ATTENTION_VALUE,
                       b->value_width, 1);
    }
    T *shift = (T *)query_rows(&t, AMBI_ATTENTION_SHIFT).data;
    T *log_total = (T *)query_rows(&t, AMBI_ATTENTION_LOG_TOTAL).data;
    T blind_total = b->scoring.nan_if_blind && b->keys > 0 ? 0 : 1;
#pragma omp simd
    for (int64_t q = 0; q < b->count; q++) {
        T total = r.total[q] == 0 ? blind_total : r.total[q];
        shift[q] = r.shift[q];
        log_total[q] = NAME(log)(total);
        r.factor[q] = 1 / total;
    }
    NAME(scale_results)(&t, r.factor);
}

/* Backward */

static void NAME(backward)(const ambi_query_block *b) {
    NAME(scratch) *memory = b->scratch;
    tile t = before_first_tile(b, DTYPE);
    T shift[AMBI_QUERY_BLOCK], log_total[AMBI_QUERY_BLOCK], baseline[AMBI_QUERY_BLOCK];
    T *heads = memory->transposed + b->width * t.span;
    load_transposed(&t, shift, query_rows(&t, AMBI_ATTENTION_SHIFT), 1);
    load_transposed(&t, log_total, query_rows(&t, AMBI_ATTENTION_LOG_TOTAL), 1);
    load_transposed(&t, baseline, query_rows(&t, AMBI_ATTENTION_BASELINE), 1);
    load_transposed(&t, memory->transposed, query_rows(&t, AMBI_ATTENTION_QUERY), b->width);
    load_transposed(&t, heads, query_rows(&t, AMBI_ATTENTION_RESULT), b->value_width);
    if (b->keys == 0)
        clear_queries(&t, AMBI_ATTENTION_QUERY_GRAD, b->width);
    while (next_tile(&t)) {
        NAME(masked_scores)(&t, memory);
        score(&t, memory->slopes, AMBI_ATTENTION_VALUE, heads, b->value_width, 1);
        for (int64_t key = 0, span = t.span; key < t.keys; key++) {
            T *weights = memory->scores + key * span, *slopes = memory->slopes + key * span;
#pragma omp simd
            for (int64_t q = 0; q < span; q++) {
                weights[q] = NAME(weight)(weights[q] - shift[q] - log_total[q]);
                slopes[q] = weights[q] * (slopes[q] - baseline[q]);
            }
        }
        bool replaced = b->scoring.mask_replaces && b->matrices[AMBI_ATTENTION_MASK].data;
        for (int64_t i = 0; replaced && i < t.keys * t.span; i++)
            memory->slopes[i] = memory->mask[i] == 0 ? memory->slopes[i] : 0;
        add_to_keys(&t, AMBI_ATTENTION_VALUE_GRAD, memory->scores, AMBI_ATTENTION_RESULT,
                    b->value_width, 1);
        add_to_keys(&t, AMBI_ATTENTION_KEY_GRAD, memory->slopes, AMBI_ATTENTION_QUERY, b->width,
                    b->scoring.scale);
        add_to_queries(&t, AMBI_ATTENTION_QUERY_GRAD, memory->slopes, AMBI_ATTENTION_KEY, b->width,
                       b->scoring.scale);
    }
}

#undef T
#undef DTYPE
#undef NAME
#undef NEGLIGIBLE
