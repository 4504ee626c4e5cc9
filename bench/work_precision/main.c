/* Evaluations at equal error, beside SUNDIALS: prints the tables of docs/work-precision.md. Exits
 * with status 1 if dopri5 or tsit5 need more than 1.1 times those of ARKODE's Dormand-Prince pair.
 */
#include "base/numbers.h"
#include "peers.h"

#include <stdio.h>

enum { ENDS = 4, TARGETS = 3, TOLERANCES_IN_A_DECADE = 4 };

static const double targets[TARGETS] = {1e-3, 1e-5, 1e-7};
static const double GREATEST_RATIO = 1.1;

typedef struct contender {
    const char *name;
    peer peer;
    bool is_ours;    /* and then its name is the method */
    bool is_bounded; /* by GREATEST_RATIO */
} contender;

/* A problem with its solution at evenly spaced end times. The error at any one time passes through
 * zero as the tolerance changes, which would make a run look better than its method is. */
typedef struct solved_problem {
    problem problem;
    double ends[ENDS], references[ENDS][MOST_STATES];
} solved_problem;

static bool find_references(problem p, bool stiff, solved_problem *solved) {
    solved->problem = p;
    for (size_t e = 0; e < ENDS; e++) {
        solved->ends[e] = p.end * (double)(e + 1) / ENDS;
        if (!solve_for_reference(&p, stiff, solved->ends[e], solved->references[e]))
            return false;
    }
    return true;
}

/* Solves to each end time. Returns the mean evaluations, or 0 on a failure, with the RMS error. */
static double run(const contender *c, const solved_problem *s, double tolerance, double *error) {
    const problem *p = &s->problem;
    double evaluations = 0, squares = 0, y[MOST_STATES];
    for (size_t e = 0; e < ENDS; e++) {
        const size_t used = c->is_ours ? solve_with_odelock(p, c->name, tolerance, s->ends[e], y)
                                       : solve_with_peer(p, c->peer, tolerance, s->ends[e], y);
        if (used == 0)
            return 0;
        evaluations += (double)used;
        squares += odl_square(problem_error(p, y, s->references[e]));
    }
    *error = sqrt(squares / ENDS);
    return evaluations / ENDS;
}

/* Weighted sums for a straight line through points (x, y). */
typedef struct line_fit {
    double weight, x, y, xx, xy;
} line_fit;

static void add_point(line_fit *fit, double x, double y) {
    const double w = exp(-x * x);
    *fit = (line_fit){fit->weight + w, fit->x + w * x, fit->y + w * y, fit->xx + w * x * x,
                      fit->xy + w * x * y};
}

static double value_at_zero(const line_fit *fit) {
    return (fit->xx * fit->y - fit->x * fit->xy) / (fit->weight * fit->xx - fit->x * fit->x);
}

/* The evaluations [TARGETS] that reach each target, from a local fit of log evaluations against
 * log error. Tolerances tighten until the error is well past the last target. A target that even
 * the loosest tolerance beats costs what the cheapest run does. */
static void find_costs(const contender *c, const solved_problem *s, double *costs) {
    line_fit fits[TARGETS] = {0};
    double error = INFINITY, largest_error = 0, fewest = INFINITY;
    for (int k = 2 * TOLERANCES_IN_A_DECADE;
         k <= 13 * TOLERANCES_IN_A_DECADE && error > targets[TARGETS - 1] / 10; k++) {
        const double evaluations = run(c, s, pow(10, -(double)k / TOLERANCES_IN_A_DECADE), &error);
        if (evaluations == 0)
            continue;
        largest_error = fmax(largest_error, error);
        fewest = fmin(fewest, evaluations);
        for (size_t t = 0; t < TARGETS; t++)
            add_point(&fits[t], log10(error / targets[t]), log(evaluations));
    }
    for (size_t t = 0; t < TARGETS; t++)
        costs[t] = largest_error < targets[t] ? fewest : exp(value_at_zero(&fits[t]));
}

static void print_head(const char *first_columns, const char *last_columns, size_t columns) {
    printf("%s |", first_columns);
    for (size_t t = 0; t < TARGETS; t++)
        printf(" error 1e%.0f |", log10(targets[t]));
    printf("%s\n|", last_columns);
    for (size_t k = 0; k < columns + TARGETS; k++)
        printf(" --- |");
    printf("\n");
}

typedef struct detest_costs {
    double of[DETEST_PROBLEMS][TARGETS];
} detest_costs;

/* Returns the largest of the row's mean ratios. */
static double print_detest_row(const char *name, const detest_costs *costs,
                               const detest_costs *baseline) {
    double largest = 0, worst = 0;
    size_t worst_problem = 0;
    printf("| %s |", name);
    for (size_t t = 0; t < TARGETS; t++) {
        double log_cost = 0, log_ratio = 0;
        for (size_t p = 0; p < DETEST_PROBLEMS; p++) {
            const double ratio = costs->of[p][t] / baseline->of[p][t];
            log_cost += log(costs->of[p][t]) / DETEST_PROBLEMS;
            log_ratio += log(ratio) / DETEST_PROBLEMS;
            worst_problem = ratio > worst ? p : worst_problem;
            worst = fmax(worst, ratio);
        }
        printf(" %.0f (%.2f) |", exp(log_cost), exp(log_ratio));
        largest = isnan(log_ratio) ? INFINITY : fmax(largest, exp(log_ratio));
    }
    if (costs == baseline)
        printf(" |\n");
    else
        printf(" %.2f, %s |\n", worst, detest_problem(worst_problem).name);
    return largest;
}

static bool compare_on_detest(void) {
    static const contender contenders[] = {
        {"ARKODE Dormand-Prince 5(4)", .peer = PEER_DORMAND_PRINCE},
        {"dopri5", .is_ours = true, .is_bounded = true},
        {"tsit5", .is_ours = true, .is_bounded = true},
        {"dopri8", .is_ours = true},
        {"ARKODE Fehlberg 8(7)", .peer = PEER_FEHLBERG},
        {"CVODE Adams", .peer = PEER_ADAMS}};
    detest_costs costs[ODL_COUNT(contenders)];
    for (size_t p = 0; p < DETEST_PROBLEMS; p++) {
        solved_problem solved;
        if (!find_references(detest_problem(p), false, &solved))
            return false;
        for (size_t c = 0; c < ODL_COUNT(contenders); c++)
            find_costs(&contenders[c], &solved, costs[c].of[p]);
    }
    bool within_bound = true;
    print_head("| solver", " worst ratio |", 2);
    for (size_t c = 0; c < ODL_COUNT(contenders); c++) {
        const double ratio = print_detest_row(contenders[c].name, &costs[c], &costs[0]);
        within_bound &= !contenders[c].is_bounded || ratio <= GREATEST_RATIO;
    }
    return within_bound;
}

static bool compare_on_stiff_problems(void) {
    static const contender contenders[] = {{"radauIIA5", .is_ours = true},
                                           {"trbdf2", .is_ours = true},
                                           {"CVODE BDF", .peer = PEER_BDF}};
    print_head("\n| problem | solver", "", 2);
    for (size_t p = 0; p < STIFF_PROBLEMS; p++) {
        solved_problem solved;
        if (!find_references(stiff_problem(p), true, &solved))
            return false;
        for (size_t c = 0; c < ODL_COUNT(contenders); c++) {
            double costs[TARGETS];
            find_costs(&contenders[c], &solved, costs);
            printf("| %s | %s |", solved.problem.name, contenders[c].name);
            for (size_t t = 0; t < TARGETS; t++)
                printf(" %.0f |", costs[t]);
            printf("\n");
        }
    }
    return true;
}

int main(void) {
    const bool within_bound = compare_on_detest();
    return compare_on_stiff_problems() && within_bound ? 0 : 1;
}
