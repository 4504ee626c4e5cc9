/* Models with known fields, and data to run them over. */
#ifndef TESTS_SUPPORT_KNOWN_MODELS_H
#define TESTS_SUPPORT_KNOWN_MODELS_H

#include <odelock/odelock.h>

/* As `import` would leave it. matrix is [states][states + inputs], with at most 2 states and 1
 * input. */
odl_model *linear_model(size_t states, size_t inputs, const double *matrix, odl_solver solver);

/* One series of the model's columns that has `start` in its first row and no other states.
 * `input` gives the input of a row, and may be NULL without inputs. */
odl_data *start_only(const odl_model *model, const double *start, size_t rows, double interval,
                     double (*input)(size_t row));

/* The same series with every state left out after the first `kept` rows. */
odl_data *without_measurements(const odl_data *data, size_t kept);

/* Lorenz's equations, from a start on the attractor, as an imported network that is exact to
 * within about 1e-4. */
odl_model *lorenz_model(odl_solver solver);
extern const double lorenz_start[3];

#endif
