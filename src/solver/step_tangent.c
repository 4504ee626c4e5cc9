#include "solver/step_tangent.h"

#include "solver/reverse.h"

enum {
    FEWEST_TRAJECTORIES = 3,       /* in a tile; fewer are swept faster one by one */
    MOST_LEDGER_VECTORS = 1 << 16, /* for one evaluation, or they would not stay in any cache */
    /* Of each lane, before they are visited. Visitors work faster on one trajectory at a time. */
    MOST_HELD_ROWS = 8,
};

/* A field, and the columns of S that it changes or passes on. Sensitivities and adjoints are
 * [their count][a row for each result][width]. */
typedef struct link {
    const odl_field *field;
    odl_factors *factors; /* [columns]: the field's own parameters come first */
    size_t own, columns;
    odl_ledger ledger; /* the first of several */
    size_t ledger_stride;
    double *by_state; /* [states], the adjoints that a backward sweep ends with */
} link;

struct odl_step_tangents {
    const odl_array_kernels *kernels;
    size_t width, states, parameters, stride;
    link start, step, output;
    odl_output_map *map;
    size_t output_count, most_held; /* the second counts times */
    bool spares_states;             /* their rows are wanted only at a trajectory's last time */

    double *start_seeds;              /* [states] */
    odl_bank adjoints;                /* of each of the tile's arrays */
    double *at_state, *at_side_step;  /* [stride]: S, and its like for an output inside the step */
    double *output_seeds, *at_output; /* [outputs] and [stride], of the output map */
    double *state_rows;               /* [width][states][stride] */
    double *output_rows;              /* [most_held][width][outputs][stride] */
};

static bool keeps_ledger(const odl_field *field) {
    const size_t rows = field->methods->ledger_rows ? field->methods->ledger_rows(field) : 0;
    return rows > 0 && rows * field->results <= MOST_LEDGER_VECTORS;
}

static bool can_carry(const odl_tile *tile, const odl_output_map *map) {
    const odl_scheme *scheme = tile->scheme;
    const bool hands_on_state_alone = scheme->method->family == ODL_RUNGE_KUTTA &&
                                      !scheme->adaptive && !scheme->fsal &&
                                      scheme->largest_block == 0 && scheme->dense_degree == 0;
    return hands_on_state_alone && tile->lane_count > 1 && !tile->jump.field &&
           (!tile->start.field || keeps_ledger(tile->start.field)) &&
           tile->field->states <= ODL_MOST_CARRIED_STATES && keeps_ledger(tile->field) &&
           (!map || keeps_ledger(odl_output_map_field(map)));
}

/* `moving` [parameters + states] marks the columns that earlier links may make other than zero. */
static link create_link(const odl_step_tangents *t, const odl_field *field, size_t ledgers,
                        bool *moving, odl_arena *arena) {
    const size_t size = t->parameters + t->states;
    const size_t arguments = field->methods->ledger_rows(field) * t->width;
    link made = {.field = field,
                 .factors = ODL_NEW(arena, odl_factors, size),
                 .ledger_stride = arguments * (1 + field->results)};
    double *memory = ODL_NEW(arena, double, (ledgers * made.ledger_stride));
    if (arena->failed)
        return made;
    made.ledger = (odl_ledger){memory, memory + arguments};
    made.columns = made.own =
        t->parameters > 0 ? field->methods->list_factors(field, made.factors) : 0;
    for (size_t k = 0; k < made.own; k++)
        moving[made.factors[k].column] = false;
    for (size_t column = 0; column < size; column++)
        if (moving[column])
            made.factors[made.columns++].column = column;
    for (size_t k = 0; k < made.own; k++)
        moving[made.factors[k].column] = true;
    return made;
}

static void add_output_map(odl_step_tangents *t, odl_output_map *map, bool *moving,
                           odl_arena *arena) {
    const odl_field *field = odl_output_map_field(map);
    const size_t height = field->results * t->width;
    t->map = map;
    t->output_count = field->results;
    t->output = create_link(t, field, 1, moving, arena);
    t->output.by_state = ODL_NEW(arena, double, (t->states * height));
    t->output_seeds = ODL_NEW(arena, double, (field->results * height));
    t->at_output = ODL_NEW(arena, double, (t->stride * height));
}

odl_step_tangents *odl_step_tangents_create(const odl_tile *tile, const odl_tangents *shape,
                                            odl_output_map *map, size_t observed,
                                            odl_arena *arena) {
    if (!can_carry(tile, map))
        return NULL;
    const size_t n = tile->field->states, width = tile->field->width;
    const size_t size = shape->stride * n * width, square = odl_padded(n * n * width);
    odl_step_tangents t = {
        .kernels = tile->kernels,
        .width = width,
        .states = n,
        .parameters = shape->parameters,
        .stride = shape->stride,
        .output_count = observed > 0 ? odl_min(observed, n) : n,
        .spares_states = observed > 0,
        .adjoints = {ODL_NEW(arena, double, (tile->scheme->array_count * square)), n * n, width,
                     square},
        .at_state = ODL_NEW(arena, double, size),
        .at_side_step = ODL_NEW(arena, double, size),
        .state_rows = ODL_NEW(arena, double, size)};
    bool *moving = ODL_NEW(arena, bool, t.parameters + n);
    if (arena->failed)
        return NULL;
    memset(moving + t.parameters, true, n);
    if (tile->start.field) {
        t.start = create_link(&t, tile->start.field, 1, moving, arena);
        t.start.by_state = ODL_NEW(arena, double, square);
        t.start_seeds = ODL_NEW(arena, double, square);
    }
    t.step = create_link(&t, tile->field, tile->scheme->method->tableau->stages, moving, arena);
    t.step.by_state = odl_bank_array(&t.adjoints, ODL_STATE);
    if (map)
        add_output_map(&t, map, moving, arena);
    t.most_held = odl_divide_up(MOST_HELD_ROWS, t.output_count);
    t.output_rows = ODL_NEW(arena, double, (t.most_held * width * t.output_count * t.stride));
    return odl_arena_copy(arena, &t, 1, sizeof t);
}

bool odl_step_tangents_suit(const odl_integrator *integrator) {
    return integrator->tile.count >= FEWEST_TRAJECTORIES && !integrator->splits_a_step;
}

/* One vector of a tile's lanes. */
typedef struct sweep {
    const odl_step_tangents *tangents;
    size_t lane, count;
    odl_output_point points[ODL_WIDEST_VECTOR];
    odl_tangent place; /* of the tile */
    odl_tangent_visitor *visit;
    void *context;
    size_t held;                                    /* times whose output rows wait for a visit */
    size_t rows[MOST_HELD_ROWS][ODL_WIDEST_VECTOR]; /* which those are in each lane, or NO_ROW */
} sweep;

static const size_t NO_ROW = SIZE_MAX;

/* Sets the diagonal of square [size][size][width]. */
static void set_ones(double *square, size_t size, size_t width) {
    for (size_t i = 0; i < size; i++)
        odl_fill(square + i * (size + 1) * width, 1, width);
}

/* Applies the link's Jacobians, and clears that by the state. */
static void carry(const odl_step_tangents *t, const link *l, size_t ledgers, const double *from,
                  double *to) {
    odl_carry c = {.rows = l->field->results,
                   .states = t->states,
                   .by_state = l->by_state,
                   .ledgers = ledgers,
                   .ledger = l->ledger,
                   .ledger_stride = l->ledger_stride,
                   .columns = l->own,
                   .factors = l->factors,
                   .from = from};
    c.to = to;
    t->kernels->carry(&c);
    c.ledgers = 0;
    c.columns = l->columns - l->own;
    c.factors += l->own;
    t->kernels->carry(&c);
    memset(l->by_state, 0, c.states * c.rows * t->width * sizeof(double));
}

static bool ends_step(const odl_operation *operation) {
    return operation->kind == ODL_COPY && operation->result == ODL_STATE;
}

static void undo_evaluate(const odl_tile *tile, const sweep *s, const odl_operation *operation,
                          size_t ledger) {
    const odl_step_tangents *t = s->tangents;
    const link *l = &t->step;
    const size_t offset = ledger * l->ledger_stride;
    double *result = odl_bank_array(&t->adjoints, operation->result);
    /* These lanes' part of the same stage, in the next step. */
    odl_tape_prefetch(&tile->tape, (const char *)operation->saved + s->lane * sizeof(double),
                      tile->saved_bytes, (ptrdiff_t)tile->scheme->method->tableau->stages,
                      tile->lane_count * sizeof(double));
    l->field->methods->pull(
        l->field,
        &(odl_pull){.saved = operation->saved,
                    .lanes = tile->lane_count,
                    .lane = s->lane,
                    .seeds = t->states,
                    .result_adjoints = result,
                    .varying_adjoints = odl_bank_array(&t->adjoints, operation->source),
                    .ledger = {l->ledger.arguments + offset, l->ledger.adjoints + offset}});
    memset(result, 0, t->adjoints.stride * sizeof(double));
}

/* The sensitivities of the array that `reader` reads. The sweep back to the start of the step
 * passes over what that array was not made from, such as side steps. */
static void carry_to(const odl_tile *tile, const sweep *s, const odl_operation *reader,
                     double *sensitivities) {
    const odl_step_tangents *t = s->tangents;
    set_ones(odl_bank_array(&t->adjoints, reader->source), t->states, t->width);
    bool has_adjoint[ODL_NO_ARRAY + 1] = {0};
    has_adjoint[reader->source] = true;
    size_t ledgers = 0;
    for (const odl_operation *operation = reader->previous; operation && !ends_step(operation);
         operation = operation->previous) {
        if (!has_adjoint[operation->result])
            continue;
        has_adjoint[operation->result] = false;
        has_adjoint[operation->source] = true;
        if (operation->kind == ODL_EVALUATE) {
            undo_evaluate(tile, s, operation, ledgers++);
            continue;
        }
        odl_undo_combine(t->kernels, &t->adjoints, operation, s->lane);
        for (size_t j = 0; j < operation->sum->terms; j++)
            has_adjoint[operation->sum->arrays[j]] = true;
    }
    carry(t, &t->step, ledgers, t->at_state, sensitivities);
}

/* `copy` takes the start map's results, in the lanes of its mask. The others keep their state. */
static void carry_start(const odl_tile *tile, const sweep *s, const odl_operation *copy) {
    const odl_step_tangents *t = s->tangents;
    const link *l = &t->start;
    for (size_t i = 0; i < t->states; i++) {
        for (size_t lane = 0; lane < t->width; lane++) {
            const size_t cell = i * (t->states + 1) * t->width + lane;
            t->start_seeds[cell] = copy->mask[s->lane + lane];
            l->by_state[cell] = !copy->mask[s->lane + lane];
        }
    }
    l->field->methods->pull(l->field, &(odl_pull){.saved = copy->previous->saved,
                                                  .lanes = tile->lane_count,
                                                  .lane = s->lane,
                                                  .seeds = t->states,
                                                  .result_adjoints = t->start_seeds,
                                                  .varying_adjoints = l->by_state,
                                                  .ledger = l->ledger});
    carry(t, l, 1, t->at_state, t->at_state);
}

static void map_to_outputs(sweep *s, const double *sensitivities) {
    const odl_step_tangents *t = s->tangents;
    const link *l = &t->output;
    set_ones(t->output_seeds, t->output_count, t->width);
    l->field->methods->pull(l->field,
                            &(odl_pull){.saved = odl_output_map_at(t->map, s->points, s->count),
                                        .lanes = t->width,
                                        .seeds = t->output_count,
                                        .result_adjoints = t->output_seeds,
                                        .varying_adjoints = l->by_state,
                                        .ledger = l->ledger});
    carry(t, l, 1, sensitivities, t->at_output);
}

/* `state_rows` are those of the last time that is held, or NULL. */
static void visit_held(sweep *s, const double *state_rows) {
    const odl_step_tangents *t = s->tangents;
    for (size_t l = 0; l < s->count; l++) {
        odl_tangent tangent = {.chunk = s->place.chunk, .index = s->place.index + s->lane + l};
        for (size_t h = 0; h < s->held; h++) {
            tangent.output = s->rows[h][l];
            tangent.output_rows = t->output_rows + (h * t->width + l) * t->output_count * t->stride;
            if (state_rows && h + 1 == s->held)
                tangent.state_rows = state_rows + l * t->states * t->stride;
            if (tangent.output != NO_ROW)
                s->visit(s->context, &tangent);
        }
    }
    s->held = 0;
}

/* Holds each lane's output number `k` of its span, if it has that many. Returns whether any had. */
static bool hold_outputs(sweep *s, const odl_output_span *spans, size_t k,
                         const double *sensitivities) {
    const odl_step_tangents *t = s->tangents;
    bool any = false, wants_states = !t->spares_states;
    for (size_t l = 0; l < s->count; l++) {
        odl_output_point *point = &s->points[l];
        const bool is_due =
            spans[l].first + k < spans[l].end && point->trajectory->status == ODL_OK;
        point->row = is_due ? spans[l].first + k : point->row;
        s->rows[s->held][l] = is_due ? point->row : NO_ROW;
        wants_states |= is_due && point->row + 1 == point->trajectory->count;
        any |= is_due;
    }
    if (!any)
        return false;
    const size_t n = t->states, m = t->output_count;
    if (t->map)
        map_to_outputs(s, sensitivities);
    t->kernels->split_lanes(t->map ? t->at_output : sensitivities, t->map ? m : n, m, t->stride,
                            t->output_rows + s->held++ * t->width * m * t->stride);
    if (wants_states)
        t->kernels->split_lanes(sensitivities, n, n, t->stride, t->state_rows);
    if (wants_states || s->held == t->most_held)
        visit_held(s, wants_states ? t->state_rows : NULL);
    return true;
}

static void sweep_section(odl_tile *tile, void *context) {
    sweep *s = context;
    const odl_step_tangents *t = s->tangents;
    for (const odl_operation *operation = tile->tape.first; operation;
         operation = operation->next) {
        if (ends_step(operation) && operation->previous->kind == ODL_JUMP)
            carry_start(tile, s, operation);
        else if (ends_step(operation))
            carry_to(tile, s, operation, t->at_state);
        if (operation->kind != ODL_EMIT)
            continue;
        const bool is_inside = operation->source != ODL_STATE;
        if (is_inside)
            carry_to(tile, s, operation, t->at_side_step);
        for (size_t k = 0; hold_outputs(s, operation->spans + s->lane, k,
                                        is_inside ? t->at_side_step : t->at_state);)
            k++;
    }
}

void odl_step_tangent_sweep(odl_integrator *integrator, odl_step_tangents *tangents,
                            odl_tangent place, odl_tangent_visitor *visit, void *context) {
    const odl_tile *tile = &integrator->tile;
    const size_t n = tangents->states, width = tangents->width;
    for (size_t lane = 0; lane < tile->count; lane += width) {
        sweep s = {tangents,       lane,           odl_min(width, tile->count - lane),
                   .place = place, .visit = visit, .context = context};
        for (size_t l = 0; l < s.count; l++)
            s.points[l] = odl_output_point_at(tile->lanes[lane + l].trajectory, 0);
        odl_fill(tangents->at_state, 0, tangents->stride * n * width);
        set_ones(tangents->at_state + tangents->parameters * n * width, n, width);
        odl_integrator_replay(integrator, false, sweep_section, &s);
    }
}
