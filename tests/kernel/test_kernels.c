/* Every instruction set and precision against a plain reference in long double. */
#include "base/cache.h"
#include "base/random.h"
#include "kernel/kernels.h"
#include "support/check.h"

#include <float.h>

enum { MOST_UNITS = 80 };

static long double reference_activation(odl_activation activation, long double x) {
    switch (activation) {
    case ODL_TANH:
        return tanhl(x);
    case ODL_SOFTPLUS:
        return fmaxl(x, 0) + log1pl(expl(-fabsl(x)));
    case ODL_SILU:
        return x / (1 + expl(-x));
    case ODL_ELU:
        return x > 0 ? x : expm1l(x);
    case ODL_SIGMOID:
        return 1 / (1 + expl(-x));
    case ODL_GELU:
        return x * erfcl(-x / sqrtl(2)) / 2;
    case ODL_LEAKY_RELU:
        return x > 0 ? x : x / 100;
    default:
        return x > 0 ? x : 0;
    }
}

static long double row_times(const odl_layer *layer, const double *parameters, size_t out,
                             const long double *x) {
    long double sum = 0;
    for (size_t in = 0; in < layer->in; in++)
        sum += parameters[odl_weight_at(layer, out, in)] * x[in];
    return sum;
}

/* One slope at point [in]. */
static long double reference_slope(const odl_layout *layout, const double *parameters,
                                   const double *point, size_t state) {
    long double first[MOST_UNITS] = {0}, x[MOST_UNITS], next[MOST_UNITS] = {0};
    for (size_t i = 0; i < layout->in; i++)
        first[i] = point[i];
    memcpy(x, first, sizeof x);
    for (size_t l = 0; l < layout->depth; l++) {
        const odl_layer *layer = &layout->layers[l];
        for (size_t out = 0; out < layer->out; out++) {
            next[out] = row_times(layer, parameters, out, x) + parameters[layer->biases + out];
            if (l + 1 < layout->depth)
                next[out] = reference_activation(layout->network.activation, next[out]);
        }
        memcpy(x, next, sizeof x);
    }
    return x[state] +
           (layout->network.linear_term ? row_times(&layout->linear, parameters, state, first) : 0);
}

/* Central differences by `variable`, which lies in `parameters` or `point`. */
static double reference_derivative(const odl_layout *layout, const double *parameters,
                                   const double *point, size_t state, double *variable) {
    const double middle = *variable, high = middle + 0x1p-24, low = middle - 0x1p-24;
    *variable = high;
    const long double above = reference_slope(layout, parameters, point, state);
    *variable = low;
    const long double below = reference_slope(layout, parameters, point, state);
    *variable = middle;
    return (double)((above - below) / (high - low));
}

static const double RATE = -0.5;

/* A network, evaluated on a tile of random points. */
typedef struct trial {
    odl_arena arena;
    const odl_network_kernels *kernels;
    odl_layout layout;
    odl_packed *packed;
    odl_scratch *scratch;
    size_t lanes, varying;
    double *parameters, *states, *inputs, *slopes;
    void *saved;
    double tolerance;
} trial;

static double *random_array(trial *t, size_t count, double spread, uint64_t seed) {
    odl_random random = odl_random_seeded(seed, count);
    double *values = ODL_NEW(&t->arena, double, odl_padded(count));
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(spread * odl_random_normal(&random));
    return values;
}

static void set_up(trial *t, const odl_kernels *set, odl_network network, size_t states,
                   size_t inputs, size_t results, size_t vectors) {
    *t = (trial){.kernels = set->networks[network.precision],
                 .varying = states,
                 .tolerance = network.precision == ODL_F32 ? 2e-5 : 1e-9};
    assert_ok(odl_layout_init(&t->layout, &network, states + inputs, results, &error));
    t->lanes = vectors * t->kernels->width;
    t->packed = t->kernels->create(&t->layout, states, &t->arena);
    t->scratch = t->kernels->create_scratch(t->packed, t->lanes, &t->arena);
    t->saved = ODL_NEW(&t->arena, char, t->kernels->saved_bytes(t->packed, t->lanes));
    t->parameters = random_array(t, t->layout.parameters, 0.25, 1);
    t->states = random_array(t, states * t->lanes, 0.7, 2);
    t->inputs = random_array(t, inputs * t->lanes, 1, 3);
    t->slopes = random_array(t, results * t->lanes, 1, 4);
    t->kernels->pack(t->packed, t->parameters, RATE);
    t->kernels->forward(t->packed, t->scratch, t->lanes, t->states, t->inputs, t->saved, t->slopes);
}

static void point_of(const trial *t, size_t lane, double *point) {
    odl_fill(point, 0, MOST_UNITS);
    for (size_t i = 0; i < t->varying; i++)
        point[i] = t->states[i * t->lanes + lane];
    for (size_t i = 0; i < t->layout.in - t->varying; i++)
        point[t->varying + i] = t->inputs[i * t->lanes + lane];
}

static void check_values(trial *t) {
    const size_t n = t->varying;
    void *saved = ODL_NEW(&t->arena, char, t->kernels->saved_bytes(t->packed, 1));
    for (size_t lane = 0; lane < t->lanes; lane++) {
        double point[MOST_UNITS], alone[MOST_UNITS];
        point_of(t, lane, point);
        t->kernels->forward(t->packed, t->scratch, 1, point, point + n, saved, alone);
        for (size_t i = 0; i < t->layout.out; i++) {
            const double expected = (double)reference_slope(&t->layout, t->parameters, point, i);
            assert_near(t->slopes[i * t->lanes + lane], RATE * expected, t->tolerance);
            assert_near(alone[i], t->slopes[i * t->lanes + lane], 0);
        }
    }
}

static void check_jacobians(trial *t) {
    const size_t n = t->varying, count = t->layout.parameters, lane = t->lanes - 1;
    double *by_state = ODL_NEW(&t->arena, double, (t->layout.out * n)), point[MOST_UNITS];
    double *by_parameter = ODL_NEW(&t->arena, double, (t->layout.out * count + ODL_WIDEST_VECTOR));
    t->kernels->linearise(t->packed, t->scratch, t->lanes, t->saved, lane, by_state, by_parameter,
                          count);
    point_of(t, lane, point);
    for (size_t i = 0; i < t->layout.out; i++) {
        for (size_t j = 0; j < n; j++)
            assert_near(by_state[i * n + j],
                        RATE * reference_derivative(&t->layout, t->parameters, point, i, &point[j]),
                        t->tolerance);
        for (size_t p = i; p < count; p += 1 + count / 40)
            assert_near(
                by_parameter[i * count + p],
                RATE * reference_derivative(&t->layout, t->parameters, point, i, &t->parameters[p]),
                t->tolerance);
    }
}

/* Against the Jacobians of every lane, which check_jacobians() vouches for. */
static void check_backward(trial *t) {
    const size_t n = t->varying, count = t->layout.parameters, lanes = t->lanes;
    const double *adjoints = random_array(t, t->layout.out * lanes, 1, 5);
    double *pulled = ODL_NEW(&t->arena, double, (n * lanes));
    double *gradient = ODL_NEW(&t->arena, double, count);
    double *by_state = ODL_NEW(&t->arena, double, (t->layout.out * n));
    double *by_parameter = ODL_NEW(&t->arena, double, (t->layout.out * count + ODL_WIDEST_VECTOR));
    t->kernels->backward(t->packed, t->scratch, lanes, t->saved, adjoints, pulled);
    t->kernels->drain_gradient(t->packed, t->scratch, gradient);
    t->kernels->drain_gradient(t->packed, t->scratch, gradient);
    for (size_t lane = 0; lane < lanes; lane++) {
        t->kernels->linearise(t->packed, t->scratch, lanes, t->saved, lane, by_state, by_parameter,
                              count);
        for (size_t i = 0; i < t->layout.out; i++) {
            odl_add_scaled(gradient, -adjoints[i * lanes + lane], by_parameter + i * count, count);
            for (size_t j = 0; j < n; j++)
                pulled[j * lanes + lane] -= adjoints[i * lanes + lane] * by_state[i * n + j];
        }
    }
    for (size_t p = 0; p < count; p++)
        assert_near(gradient[p], 0, 10 * t->tolerance);
    for (size_t i = 0; i < n * lanes; i++)
        assert_near(pulled[i], 0, t->tolerance);
}

/* For the last lane, whose Jacobians check_jacobians() vouches for, with a seed for each result. */
static void check_pull(trial *t) {
    const size_t n = t->varying, count = t->layout.parameters, m = t->layout.out;
    const size_t width = t->kernels->width, cells = t->kernels->ledger_rows(t->packed) * width;
    const odl_ledger ledger = {ODL_NEW(&t->arena, double, cells),
                               ODL_NEW(&t->arena, double, (cells * m))};
    double *seeds = ODL_NEW(&t->arena, double, (m * m * width));
    double *pulled = ODL_NEW(&t->arena, double, (n * m * width));
    double *by_state = ODL_NEW(&t->arena, double, (m * n));
    double *by_parameter = ODL_NEW(&t->arena, double, (m * count + ODL_WIDEST_VECTOR));
    odl_factors *factors = ODL_NEW(&t->arena, odl_factors, count);
    for (size_t i = 0; i < m; i++)
        odl_fill(seeds + i * (m + 1) * width, 1, width);
    t->kernels->list_factors(t->packed, (odl_factors){0}, factors);
    t->kernels->pull(t->packed,
                     &(odl_pull){t->saved, t->lanes, t->lanes - width, m, seeds, pulled, ledger});
    t->kernels->linearise(t->packed, t->scratch, t->lanes, t->saved, t->lanes - 1, by_state,
                          by_parameter, count);
    for (size_t i = 0, last = width - 1; i < m; i++) {
        for (size_t j = 0; j < n; j++)
            assert_near(pulled[(j * m + i) * width + last], by_state[i * n + j], 1e-13);
        for (const odl_factors *f = factors; f < factors + count; f++)
            assert_near(ledger.adjoints[(f->adjoint * m + i) * width + last] *
                            ledger.arguments[f->argument * width + last],
                        by_parameter[i * count + f->column], 1e-13);
    }
}

TEST(networks_match_the_reference_at_odd_sizes) {
    const struct {
        odl_network network;
        size_t states, inputs, results, vectors;
    } shapes[] = {
        {{1, {50}, .linear_term = false}, 2, 0, 2, 2},
        {{0, {0}, .linear_term = false}, 3, 1, 3, 1},
        {{1, {1}, .linear_term = true}, 1, 0, 1, 3},
        {{2, {17, 33}, .linear_term = true}, 5, 2, 5, 4},
        {{3, {65, 3, 9}, .linear_term = false}, 9, 0, 9, 5},
        {{1, {9}, .linear_term = true}, 4, 1, 4, 3},
        {{1, {3}, .linear_term = true}, 1, 1, 2, 5},
        {{1, {2}, .linear_term = true}, 3, 2, 3, 2},
        {{1, {18}, .linear_term = false}, 1, 2, 1, 1},
        {{1, {7}, .linear_term = true}, 17, 3, 17, 1},
        {{1, {12}, .linear_term = true}, 11, 2, 1, 2},
        {{1, {40}, .linear_term = true}, 2, 1, 19, 3},
        {{0, {0}, .linear_term = false}, 0, 3, 2, 1},
    };
    for (size_t s = 0; odl_kernels_at(s); s++) {
        for (size_t k = 0; k < ODL_COUNT(shapes) * 2 * (ODL_LEAKY_RELU + 1); k++) {
            const size_t shape = k % ODL_COUNT(shapes), variant = k / ODL_COUNT(shapes);
            odl_network network = shapes[shape].network;
            network.precision = (odl_precision)(variant % 2);
            network.activation = (odl_activation)(variant / 2);
            trial t;
            set_up(&t, odl_kernels_at(s), network, shapes[shape].states, shapes[shape].inputs,
                   shapes[shape].results, shapes[shape].vectors);
            check_values(&t);
            check_jacobians(&t);
            check_backward(&t);
            if (t.kernels->pull)
                check_pull(&t);
            odl_arena_release(&t.arena);
        }
    }
}

/* Through a network of one unit whose weights are 1. */
static double worst_ulps(const odl_kernels *set, odl_activation activation,
                         odl_precision precision) {
    const bool single = precision == ODL_F32;
    trial t;
    set_up(&t, set, (odl_network){1, {1}, .activation = activation, .precision = precision}, 1, 0,
           1, 1);
    t.kernels->pack(t.packed, (const double[]){1, 0, 1, 0}, 1);
    odl_random random = odl_random_seeded(0, 0);
    double worst = 0;
    for (size_t done = 0; done < 60000; done += t.lanes) {
        for (size_t l = 0; l < t.lanes; l++) {
            const double x = (l % 2 ? 1 : -1) * exp(4.3 - 20 * pow(odl_random_uniform(&random), 2));
            t.states[l] = single ? (float)x : x;
        }
        t.kernels->forward(t.packed, t.scratch, t.lanes, t.states, NULL, t.saved, t.slopes);
        for (size_t l = 0; l < t.lanes; l++) {
            const long double exact = reference_activation(activation, t.states[l]);
            const long double size = activation == ODL_GELU ? t.states[l] : exact;
            const double ulp =
                ldexp(single ? FLT_EPSILON : DBL_EPSILON, ilogbl(fabsl(size) + DBL_MIN));
            worst = odl_larger(worst, (double)fabsl(t.slopes[l] - exact) / ulp);
        }
    }
    t.states[0] = NAN;
    t.kernels->forward(t.packed, t.scratch, t.lanes, t.states, NULL, t.saved, t.slopes);
    assert_true(isnan(t.slopes[0]));
    odl_arena_release(&t.arena);
    return worst;
}

TEST(activations_are_within_a_few_ulps_and_pass_nan_on) {
    for (size_t s = 0; odl_kernels_at(s); s++) {
        for (odl_activation a = ODL_TANH; a <= ODL_LEAKY_RELU; a++) {
            assert_below(worst_ulps(odl_kernels_at(s), a, ODL_F32), 5);
            assert_below(worst_ulps(odl_kernels_at(s), a, ODL_F64), 5);
        }
    }
}

TEST(tanh_is_odd_and_saturates_at_exactly_one) {
    for (size_t s = 0; odl_kernels_at(s); s++) {
        for (size_t k = 0; k <= 4000; k++) {
            const double x = k < 4000 ? (double)k / 100 : INFINITY;
            double values[ODL_WIDEST_VECTOR] = {x, -x};
            odl_kernels_at(s)->arrays->tanh(values, values, 2);
            assert_near(values[1], -values[0], 0);
            assert_true(x < 20 ? values[0] <= 1 : values[0] == 1);
        }
    }
}

TEST(softplus_is_exactly_zero_or_its_argument_far_out) {
    for (size_t s = 0; odl_kernels_at(s); s++) {
        for (odl_precision precision = 0; precision < 2; precision++) {
            trial t;
            const odl_network network = {1, {1}, ODL_SOFTPLUS, .precision = precision};
            set_up(&t, odl_kernels_at(s), network, 1, 0, 1, 1);
            t.kernels->pack(t.packed, (const double[]){1, 0, 1, 0}, 1);
            for (int power = 10; power < 120; power++) {
                t.states[0] = ldexp(1, power);
                t.states[1] = -t.states[0];
                t.kernels->forward(t.packed, t.scratch, t.lanes, t.states, NULL, t.saved, t.slopes);
                assert_near(t.slopes[0], t.states[0], 0);
                assert_near(t.slopes[1], 0, 0);
            }
            odl_arena_release(&t.arena);
        }
    }
}

TEST(the_size_of_the_cache_changes_no_bit_of_a_product) {
    const size_t rows = 13, columns = 48, depth = 301, cells = rows * columns;
    const odl_cache_sizes reported = odl_caches;
    for (size_t s = 0; odl_kernels_at(s); s++) {
        trial t = {0};
        const double *a = random_array(&t, rows * depth, 1, 1);
        const double *b = random_array(&t, depth * columns, 1, 2);
        double *c[] = {random_array(&t, cells, 1, 3), random_array(&t, cells, 1, 3)};
        for (size_t k = 0; k < 2; k++) {
            odl_caches.first_level = k == 0 ? 1 << 20 : 1 << 11;
            odl_kernels_at(s)->arrays->multiply_add(&(odl_matrix_product){
                rows, columns, depth, a, depth, 1, b, columns, c[k], columns});
        }
        for (size_t i = 0; i < cells; i++)
            assert_near(c[1][i], c[0][i], 0);
        odl_arena_release(&t.arena);
    }
    odl_caches = reported;
}

static void check_rows(const odl_array_kernels *kernels, size_t count, size_t stride) {
    trial t = {0};
    const double *rows = random_array(&t, count * stride, 1, 1);
    const double *factors = random_array(&t, 2 * count, 1, 2);
    const double *before = random_array(&t, stride * stride, 1, 3);
    double *gram = random_array(&t, stride * stride, 1, 3);
    double *sum = odl_arena_copy(&t.arena, before, stride, sizeof *sum);
    kernels->add_gram(gram, -2, rows, count, stride);
    kernels->add_rows(sum, factors, 2, rows, count, stride);
    for (size_t i = 0; i < stride; i++) {
        double expected = before[i];
        for (size_t r = 0; r < count; r++)
            expected += factors[2 * r] * rows[r * stride + i];
        assert_near(sum[i], expected, 1e-13);
        assert_near(kernels->dot(rows, before, i), odl_dot(rows, before, i), 1e-13);
        for (size_t j = i; j < stride; j++) {
            expected = before[i * stride + j];
            for (size_t r = 0; r < count; r++)
                expected -= 2 * rows[r * stride + i] * rows[r * stride + j];
            assert_near(gram[i * stride + j], expected, 1e-13);
        }
    }
    odl_arena_release(&t.arena);
}

TEST(sums_over_rows_match_plain_loops) {
    for (size_t s = 0; odl_kernels_at(s); s++)
        for (size_t stride = 8; stride <= 56; stride += 8)
            check_rows(odl_kernels_at(s)->arrays, stride / 8 + 2, stride);
}

/* In place, for columns that share their adjoints in runs of five, one and two. */
static void check_carry(const odl_kernels *kernels, size_t n) {
    enum { COLUMNS = 8, LEDGERS = 2 };
    trial t = {0};
    const size_t width = kernels->networks[ODL_F64]->width, height = n * width;
    const size_t apart = COLUMNS * height;
    odl_factors factors[COLUMNS];
    for (size_t j = 0; j < COLUMNS; j++)
        factors[j] = (odl_factors){3 * j % COLUMNS, (size_t)(j >= 5) + (j >= 6), j};
    const odl_ledger ledger = {random_array(&t, LEDGERS * apart, 1, 1),
                               random_array(&t, LEDGERS * apart, 1, 2)};
    const double *by_state = random_array(&t, n * height, 1, 3);
    const double *before = random_array(&t, apart, 1, 4);
    double *after = random_array(&t, apart, 1, 4);
    kernels->arrays->carry(
        &(odl_carry){n, n, by_state, LEDGERS, apart, ledger, COLUMNS, factors, after, after});
    for (const odl_factors *f = factors; f < factors + COLUMNS; f++) {
        for (size_t i = 0; i < height; i++) {
            double expected = 0;
            for (size_t k = 0; k < n; k++)
                expected +=
                    by_state[k * height + i] * before[f->column * height + k * width + i % width];
            for (size_t e = 0; e < LEDGERS; e++)
                expected += ledger.adjoints[e * apart + f->adjoint * height + i] *
                            ledger.arguments[e * apart + f->argument * width + i % width];
            assert_near(after[f->column * height + i], expected, 1e-13);
        }
    }
    odl_arena_release(&t.arena);
}

TEST(sensitivities_of_any_height_are_carried_as_by_plain_loops) {
    for (size_t s = 0; odl_kernels_at(s); s++)
        for (size_t states = 1; states <= ODL_MOST_CARRIED_STATES; states++)
            check_carry(odl_kernels_at(s), states);
}

static void check_sums(const odl_array_kernels *kernels, size_t rows, size_t lanes, size_t terms) {
    trial t = {0};
    const size_t stride = odl_padded(rows * lanes);
    const odl_bank bank = {random_array(&t, terms * stride, 1, 1), rows, lanes, stride};
    const double *step = random_array(&t, lanes, 1, 2), *base = random_array(&t, stride, 1, 3);
    const double *before = random_array(&t, terms * stride, 1, 1);
    double *result = ODL_NEW(&t.arena, double, stride);
    odl_sum sum = {.terms = terms};
    for (size_t j = 0; j < terms; j++) {
        sum.weights[j] = 1 / (2.0 + (double)j);
        sum.arrays[j] = (unsigned char)(terms - 1 - j);
    }
    kernels->combine(&bank, &sum, step, base, result);
    double *adjoint = random_array(&t, stride, 1, 3),
           *base_adjoint = random_array(&t, stride, 1, 3);
    kernels->spread(&bank, &sum, step, base_adjoint, adjoint);
    for (size_t i = 0; i < rows * lanes; i++) {
        double expected = base[i];
        for (size_t j = 0; j < terms; j++) {
            const size_t cell = sum.arrays[j] * stride + i;
            const double weight = step[i % lanes] * sum.weights[j];
            expected += weight * before[cell];
            assert_near(bank.values[cell], before[cell] + weight * base[i], 1e-14);
        }
        assert_near(result[i], expected, 1e-14);
        assert_near(adjoint[i], 0, 0);
        assert_near(base_adjoint[i], 2 * base[i], 0);
    }
    assert_true(kernels->all_finite(result, stride));
    result[rows * lanes - 1] = -INFINITY;
    assert_false(kernels->all_finite(result, stride));
    odl_arena_release(&t.arena);
}

TEST(sums_of_arrays_and_their_transposes_match_plain_loops) {
    for (size_t s = 0; odl_kernels_at(s); s++) {
        for (size_t terms = 1; terms <= ODL_MAX_TERMS; terms++) {
            check_sums(odl_kernels_at(s)->arrays, 19, 1, terms);
            check_sums(odl_kernels_at(s)->arrays, 3, 24, terms);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(networks_match_the_reference_at_odd_sizes),
        cmocka_unit_test(activations_are_within_a_few_ulps_and_pass_nan_on),
        cmocka_unit_test(tanh_is_odd_and_saturates_at_exactly_one),
        cmocka_unit_test(softplus_is_exactly_zero_or_its_argument_far_out),
        cmocka_unit_test(the_size_of_the_cache_changes_no_bit_of_a_product),
        cmocka_unit_test(sums_over_rows_match_plain_loops),
        cmocka_unit_test(sensitivities_of_any_height_are_carried_as_by_plain_loops),
        cmocka_unit_test(sums_of_arrays_and_their_transposes_match_plain_loops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
