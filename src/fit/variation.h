/* How much the measured columns change from row to row, and how much of that is noise. */
#ifndef ODL_FIT_VARIATION_H
#define ODL_FIT_VARIATION_H

#include "data/data.h"

typedef struct odl_moments {
    size_t count; /* of values */
    double low, high, mean, deviation;
} odl_moments;

/* `column` counts the outputs, then the inputs. Its mean and standard deviation are those of its
 * logarithm if that is asked for. */
odl_moments odl_column_moments(const odl_data *data, size_t column, bool logarithmic);

/* The standard deviation of an output's noise, or of its logarithm's, if its signal is straight
 * over `reach` rows either way: from how far each value lies off the line through those two. NaN if
 * no value has them. */
double odl_column_roughness(const odl_data *data, size_t output, bool logarithmic, size_t reach);

/* Of an output's successive values. */
typedef struct odl_steps {
    double still;              /* the share that are equal */
    double moving;             /* the RMS change of the others */
    double between_replicates; /* the standard deviation among those of one time; NaN if few are */
} odl_steps;

odl_steps odl_column_steps(const odl_data *data, size_t output);

/* How often the inputs but time move within the series, by a clear share of their ranges. A ramp is
 * many moves. */
size_t odl_count_moves(const odl_data *data);

/* Whether some input takes two values within one series. The inputs have no empty cells. */
bool odl_inputs_change(const odl_data *data);

#endif
