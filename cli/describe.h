/* Data and models, as rows of a summary and as keys of the JSON result. */
#ifndef CLI_DESCRIBE_H
#define CLI_DESCRIBE_H

#include "command.h"

/* What was taken for what. */
void describe_columns(invocation *call, const odl_columns *columns, odl_hold hold);

/* Its size, its columns, and its empty cells. */
void describe_table(invocation *call, const odl_table *table, const odl_fit_options *fit);

/* The network and the solver. */
void describe_model(invocation *call, const odl_model *described);

/* How well it predicts, and whether it depends on its solver. */
void describe_quality(invocation *call, const odl_model_info *model);

/* Says where the command's output file went. */
void describe_output(invocation *call, const char *path);

json_t *solver_json(const odl_solver *solver);

/* {name: values[i]} for each state. */
json_t *by_state_json(const odl_columns *columns, const double *values);

/* One series as {"name", "time": [...], "states": {name: [...]}, "inputs": {name: [...]}}. Reads
 * states [rows][state_count] at `series->given_at`, or else the series' own if `states` is NULL. */
json_t *series_json(const odl_columns *columns, const odl_series *series, const double *states);

/* A list of all series. `states` is NULL, or as odl_predict() gives them. */
json_t *data_json(const odl_data *data, const double *states);

/* Of slips that no other output would make plain: a series label that splits a run in two, and a
 * --dt that overrules real times. */
void warn_of_doubts(const odl_data *data);

/* cells [rows][width] by column. `order` may be NULL. */
json_t *columns_json(const char *const *names, size_t width, const double *cells, size_t rows,
                     const size_t *order);

#endif
