/* A function of (t, x, u, p), evaluated over the lanes of a tile: a slope, an output map or a jump.
 */
#ifndef ODL_SYSTEM_FIELD_H
#define ODL_SYSTEM_FIELD_H

#include "kernel/kernels.h"

typedef struct odl_field odl_field;

/* One point in each lane of a tile. */
typedef struct odl_points {
    size_t lanes;
    const double *times;  /* [lanes] */
    const double *states; /* [states][lanes] */
    const double *inputs; /* [inputs][lanes] */
} odl_points;

/* The Jacobians of one lane's results. */
typedef struct odl_jacobians {
    double *by_state; /* [results][states] */
    double
        *by_parameter; /* [results][stride], or NULL; the elements after a row's end are spoilt */
    size_t stride;
} odl_jacobians;

/* `work` is one thread's memory, and `saved` keeps what the derivatives of one evaluation need. All
 * arrays are padded (odl_padded). A false result means that a user's callback failed. */
typedef struct odl_field_methods {
    void *(*create_work)(const odl_field *field, size_t lanes, odl_arena *arena);
    size_t (*saved_bytes)(const odl_field *field, size_t lanes);
    bool (*evaluate)(const odl_field *field, void *work, const odl_points *at, void *saved,
                     double *results);
    bool (*linearise)(const odl_field *field, void *work, size_t lanes, const void *saved,
                      size_t lane, const odl_jacobians *jacobians);

    /* A callback has none of these. The first adds the vector-Jacobian product to state_adjoints
     * and gathers that of the parameters, which the second adds to `gradient`. */
    void (*vjp)(const odl_field *field, void *work, size_t lanes, const void *saved,
                const double *result_adjoints, double *state_adjoints);
    void (*drain_gradient)(const odl_field *field, void *work, double *gradient);
    /* Takes in the parameters, and a factor for all results. */
    void (*set)(const odl_field *field, const double *parameters, double factor);

    /* The rows of a ledger, or 0 if the field keeps none and so cannot be pulled. The second lists
     * the factors of the parameters that the field reads, and returns their number. */
    size_t (*ledger_rows)(const odl_field *field);
    size_t (*list_factors)(const odl_field *field, odl_factors *factors);
    void (*pull)(const odl_field *field, const odl_pull *pull);
} odl_field_methods;

struct odl_field {
    const odl_field_methods *methods;
    size_t states, inputs, parameters, results;
    bool is_callback;    /* so it is slow, and nothing differentiates its solves */
    bool reads_time;     /* other than through its inputs */
    size_t width;        /* a tile has one lane or a multiple of this; 1 allows only one */
    double rounding;     /* relative precision of a result */
    double typical_size; /* of a state, to which that rounding is relative; 0 if unknown */
};

#endif
