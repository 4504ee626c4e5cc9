#include "solver/output_map.h"

/* Times that are evaluated together: a whole number of the widest vectors. */
enum { BLOCK = 2 * ODL_WIDEST_VECTOR };

struct odl_output_map {
    const odl_field *field;
    const odl_array_kernels *kernels;
    void *work, *saved;
    size_t rows, lanes; /* of the block in hand; spare lanes repeat its last row */
    double *times, *states, *inputs, *results; /* [their count][lanes] */

    size_t parameters, stride; /* as in odl_tangents */
    double *by_state;          /* [outputs][states] */
    double *tangents;          /* [outputs][stride] */
};

odl_output_map *odl_output_map_create(const odl_field *field, const odl_tangents *tangents,
                                      odl_arena *arena) {
    const odl_output_map made = {
        .field = field,
        .kernels = odl_kernels_in_use()->arrays,
        .work = field->methods->create_work(field, BLOCK, arena),
        .saved = ODL_NEW(arena, char, field->methods->saved_bytes(field, BLOCK)),
        .times = ODL_NEW(arena, double, BLOCK),
        .states = ODL_NEW(arena, double, (field->states * BLOCK)),
        .inputs = ODL_NEW(arena, double, (field->inputs * BLOCK)),
        .results = ODL_NEW(arena, double, (field->results * BLOCK)),
        .parameters = tangents->parameters,
        .stride = tangents->stride,
        .by_state = ODL_NEW(arena, double, (field->results * field->states)),
        .tangents = ODL_NEW(arena, double, field->results * tangents->stride + ODL_WIDEST_VECTOR)};
    return odl_arena_copy(arena, &made, 1, sizeof made);
}

const odl_field *odl_output_map_field(const odl_output_map *map) {
    return map->field;
}

odl_output_point odl_output_point_at(const odl_trajectory *trajectory, size_t row) {
    const odl_signal *signal = row < trajectory->count ? trajectory->signal : NULL;
    return (odl_output_point){trajectory, row,
                              signal ? odl_signal_piece_at(signal, trajectory->times[row]) : 0};
}

static void begin_block(odl_output_map *map, size_t rows) {
    map->rows = rows;
    map->lanes = odl_round_up(rows, map->field->width);
}

/* An output at a break sees the input that starts there. A time that was never reached leaves
 * its lane as it was. */
static inline void set_lane(const odl_output_map *map, size_t l, odl_output_point *point) {
    const odl_field *field = map->field;
    const odl_trajectory *trajectory = point->trajectory;
    const odl_signal *signal = trajectory->signal;
    if (point->row >= trajectory->reached)
        return;
    const double time = map->times[l] = trajectory->times[point->row];
    for (size_t i = 0; i < field->states; i++)
        map->states[i * map->lanes + l] = trajectory->states[point->row * field->states + i];
    while (signal && signal->starts[point->piece + 1] <= time)
        point->piece++;
    for (size_t i = 0; signal && i < field->inputs; i++)
        map->inputs[i * map->lanes + l] = odl_signal_value(signal, point->piece, i, time);
}

static void evaluate_lanes(const odl_output_map *map) {
    const odl_points at = {map->lanes, map->times, map->states, map->inputs};
    map->field->methods->evaluate(map->field, map->work, &at, map->saved, map->results);
}

const void *odl_output_map_at(odl_output_map *map, odl_output_point *points, size_t count) {
    begin_block(map, count);
    for (size_t l = 0; l < map->lanes; l++)
        set_lane(map, l, &points[odl_min(l, count - 1)]);
    evaluate_lanes(map);
    return map->saved;
}

static void evaluate_block(odl_output_map *map, const odl_trajectory *trajectory, size_t first) {
    begin_block(map, odl_min(BLOCK, trajectory->reached - first));
    odl_output_point point = odl_output_point_at(trajectory, first);
    for (size_t l = 0; l < map->lanes; l++) {
        point.row = first + odl_min(l, map->rows - 1);
        set_lane(map, l, &point);
    }
    evaluate_lanes(map);
}

/* to [rows][count] = from [count][lanes] */
static void store_rows(const odl_output_map *map, const double *from, size_t count, double *to) {
    for (size_t l = 0; l < map->rows; l++)
        for (size_t i = 0; i < count; i++)
            to[l * count + i] = from[i * map->lanes + l];
}

void odl_output_map_evaluate(odl_output_map *map, const odl_trajectory *trajectories,
                             size_t count) {
    const size_t m = map->field->results;
    for (const odl_trajectory *t = trajectories; t < trajectories + count; t++) {
        for (size_t first = 0; first < t->reached; first += BLOCK) {
            evaluate_block(map, t, first);
            store_rows(map, map->results, m, t->outputs + first * m);
        }
    }
}

void odl_output_map_vjp(odl_output_map *map, const odl_trajectory *trajectories, size_t count,
                        double *gradient) {
    const odl_field *field = map->field;
    const size_t n = field->states, m = field->results;
    for (const odl_trajectory *t = trajectories; t < trajectories + count; t++) {
        for (size_t first = 0; first < t->reached; first += BLOCK) {
            evaluate_block(map, t, first);
            /* The block's results and states have been saved, and make room for their adjoints. */
            for (size_t i = 0; i < m; i++)
                for (size_t l = 0; l < map->lanes; l++)
                    map->results[i * map->lanes + l] =
                        l < map->rows ? t->output_adjoints[(first + l) * m + i] : 0;
            odl_fill(map->states, 0, n * map->lanes);
            field->methods->vjp(field, map->work, map->lanes, map->saved, map->results,
                                map->states);
            store_rows(map, map->states, n, t->state_adjoints + first * n);
        }
    }
    field->methods->drain_gradient(field, map->work, gradient);
}

const double *odl_output_map_tangents(odl_output_map *map, const odl_trajectory *trajectory,
                                      const odl_tangent *tangent) {
    if (tangent->output % BLOCK == 0)
        evaluate_block(map, trajectory, tangent->output);
    const odl_tangents shape = {
        .parameters = map->parameters, .stride = map->stride, .by_state = map->by_state};
    const odl_evaluation at = {map->field, map->work, map->saved, map->lanes,
                               tangent->output % BLOCK};
    odl_tangents_chain(&shape, map->kernels, &at, tangent->state_rows, map->tangents);
    return map->tangents;
}
