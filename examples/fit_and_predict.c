/* Fits a model to samples of a damped oscillation, and predicts it from a new start. */
#include <odelock/odelock.h>

#include <math.h>
#include <stdio.h>

enum { ROWS = 200 };

/* x' = -0.1 x + y, y' = -x - 0.1 y, from (size, 0). */
static void truth(double size, double t, double state[2]) {
    state[0] = size * exp(-0.1 * t) * cos(t);
    state[1] = -size * exp(-0.1 * t) * sin(t);
}

int main(void) {
    double times[ROWS], states[ROWS][2];
    for (int row = 0; row < ROWS; row++) {
        times[row] = 0.1 * row;
        truth(2, times[row], states[row]);
    }
    const odl_columns columns = {.states = (const char *[]){"x", "y"}, .state_count = 2};
    const odl_fit_options training = odl_fit_defaults();
    const odl_predict_options running = odl_predict_defaults();
    const double start[] = {1, 0}, wanted[] = {0, 10};
    double predicted[2][2], expected[2];

    odl_data *data = NULL;
    odl_model *model = NULL;
    odl_error error;
    const bool failed =
        odl_data_create(&columns, &data, &error) ||
        odl_data_add_series(data, "first", ROWS, times, states[0], NULL, &error) ||
        odl_fit(data, &training, &model, NULL, &error) ||
        odl_predict_from(model, start, NULL, wanted, 2, &running, predicted[0], NULL, &error);
    odl_model_free(model);
    odl_data_free(data);
    if (failed) {
        (void)fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    truth(start[0], wanted[1], expected);
    printf("x(10) is predicted as %.5f, and is %.5f\n", predicted[1][0], expected[0]);
    return fabs(predicted[1][0] - expected[0]) > 1e-3;
}
