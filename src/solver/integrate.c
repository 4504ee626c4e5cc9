#include "solver/integrate.h"

#include "base/cache.h"
#include "solver/control.h"
#include "solver/neighbour.h"
#include "solver/newton.h"
#include "solver/output.h"
#include "solver/rerun.h"
#include "solver/stepper.h"

/* The tile at the start of a section. The first section starts from the trajectories instead. */
struct odl_snapshot {
    odl_snapshot *previous, *next;
    const double *arrays;
    const odl_lane *lanes;
    bool started, in_step;
};

/* A step starts only where the tape has room for this many actions, so that its outputs nearly
 * always share its section, which the sweep of step_tangent.h needs. */
enum { ACTIONS_IN_STEP = 8 };

static odl_tile_field with_work(const odl_field *field, size_t lanes, odl_arena *arena) {
    return (odl_tile_field){field, field ? field->methods->create_work(field, lanes, arena) : NULL};
}

/* Of a jump's saved values, its mask and its two operations. */
static size_t jump_bytes(const odl_field *field, size_t lanes) {
    return field ? field->methods->saved_bytes(field, lanes) + 4 * ODL_ALIGNMENT : 0;
}

/* An action evaluates the first slope, a step and a side step, and probes once. Beside their saved
 * blocks it takes a few operations and a few numbers for each lane, for each stage and Adams
 * formula. */
static size_t action_bytes(const odl_tile *tile) {
    const size_t stages = 2 * tile->scheme->method->tableau->stages + 3;
    const size_t each_lane = sizeof(odl_output_span) + tile->field->inputs * sizeof(double);
    const size_t small = 4 * ODL_ALIGNMENT + each_lane * tile->lane_count;
    return stages * tile->saved_bytes + (stages + ODL_MAX_ADAMS_STEPS + 8) * small +
           jump_bytes(tile->start.field, tile->lane_count) +
           jump_bytes(tile->jump.field, tile->lane_count);
}

void odl_integrator_init(odl_integrator *integrator, const odl_system *system,
                         const odl_scheme *scheme, size_t lanes, odl_tape_room room,
                         odl_arena *arena) {
    const odl_field *field = system->slope;
    const size_t stride = odl_padded(field->states * lanes);
    odl_tile *tile = &integrator->tile;
    *tile = (odl_tile){.field = field,
                       .start = with_work(system->start, lanes, arena),
                       .jump = with_work(system->jump, lanes, arena),
                       .scheme = scheme,
                       .kernels = odl_kernels_in_use()->arrays,
                       .lane_count = lanes,
                       .saved_bytes = field->methods->saved_bytes(field, lanes),
                       .field_work = field->methods->create_work(field, lanes, arena),
                       .times = ODL_NEW(arena, double, lanes),
                       .inputs = ODL_NEW(arena, double, (field->inputs * lanes)),
                       .bank = {ODL_NEW(arena, double, (scheme->array_count * stride)),
                                field->states, lanes, stride},
                       .lanes = ODL_NEW(arena, odl_lane, lanes)};
    tile->newton = scheme->largest_block > 0 ? odl_newton_create(tile, arena) : NULL;
    if (scheme->neighbour_offset != ODL_NO_ARRAY)
        tile->neighbours = odl_neighbours_create(tile, arena);
    integrator->action_bytes = action_bytes(tile);
    const bool needs_less = room.steps > 0 && room.steps < room.bytes / integrator->action_bytes;
    const size_t tape_bytes = needs_less ? room.steps * integrator->action_bytes : room.bytes;
    const size_t capacity =
        odl_round_up(tape_bytes + (tape_bytes > 0 ? ACTIONS_IN_STEP : 2) * integrator->action_bytes,
                     ODL_ALIGNMENT);
    tile->tape = (odl_tape){.on = tape_bytes > 0,
                            .memory = odl_arena_reserve(arena, capacity),
                            .capacity = capacity,
                            .cached = odl_caches.second_level / 2};
}

static size_t bank_size(const odl_tile *tile) {
    return tile->scheme->array_count * tile->bank.stride;
}

static void apply_start(odl_tile *tile) {
    bool *opens = odl_tile_take(tile, sizeof(bool));
    for (size_t l = 0; l < tile->lane_count; l++)
        opens[l] = tile->lanes[l].trajectory->opens_series;
    odl_tile_jump(tile, true, opens);
}

static void begin(odl_tile *tile, odl_trajectory *trajectories) {
    const size_t lanes = tile->lane_count;
    memset(tile->lanes, 0, lanes * sizeof *tile->lanes);
    for (size_t l = 0; l < lanes; l++) {
        odl_lane *lane = &tile->lanes[l];
        odl_trajectory *trajectory = lane->trajectory = &trajectories[l < tile->count ? l : 0];
        const double step = trajectory->grid ? 0 : tile->scheme->solver.step;
        lane->clock =
            odl_clock_start(trajectory->signal, step, trajectory->origin, trajectory->start_time);
        lane->running = l < tile->count;
        lane->dose_is_due = odl_lane_is_at_dose(lane);
    }
    odl_tile_take_starts(tile);
    tile->started = tile->in_step = tile->callback_failed = tile->cancelled = false;
    tile->points_stand = false;
    odl_tape_clear(&tile->tape);
    if (tile->start.field)
        apply_start(tile);
    odl_output_reached(tile);
}

/* Tries a step, or goes on with the outputs inside one. */
static void act(odl_tile *tile) {
    odl_steps steps = {0};
    if (!tile->in_step) {
        odl_stepper_prepare(tile);
        const odl_tape before_step = tile->tape;
        steps = odl_control_plan(tile);
        odl_stepper_step(tile, &steps);
        if (!odl_control_judge(tile, &steps)) {
            odl_tape_rewind(&tile->tape, &before_step);
            return;
        }
    }
    tile->in_step = odl_output_inside(tile, &steps);
    if (tile->in_step || tile->callback_failed)
        return;
    odl_stepper_commit(tile);
    odl_output_reached(tile);
}

static bool is_finished(const odl_tile *tile) {
    for (size_t l = 0; l < tile->count; l++)
        if (tile->lanes[l].running)
            return tile->callback_failed || tile->cancelled;
    return true;
}

static bool has_room(const odl_integrator *integrator) {
    const odl_tile *tile = &integrator->tile;
    const size_t actions = tile->in_step || !tile->tape.on ? 1 : ACTIONS_IN_STEP;
    return tile->tape.saved + tile->tape.noted + actions * integrator->action_bytes <=
           tile->tape.capacity;
}

static void record_section(odl_integrator *integrator) {
    odl_tile *tile = &integrator->tile;
    while (!is_finished(tile) && has_room(integrator) && !odl_tile_must_stop(tile)) {
        act(tile);
        if (!tile->tape.on)
            odl_tape_clear(&tile->tape);
    }
}

/* Returns false if memory runs out. */
static bool start_new_section(odl_integrator *integrator) {
    odl_tile *tile = &integrator->tile;
    odl_arena *memory = &integrator->snapshot_memory;
    if (!integrator->first)
        integrator->first = integrator->last = ODL_NEW(memory, odl_snapshot, 1);
    odl_snapshot *snapshot = ODL_NEW(memory, odl_snapshot, 1);
    const odl_snapshot saved = {
        .previous = integrator->last,
        .arrays = odl_arena_copy(memory, tile->bank.values, bank_size(tile), sizeof(double)),
        .lanes = odl_arena_copy(memory, tile->lanes, tile->lane_count, sizeof(odl_lane)),
        .started = tile->started,
        .in_step = tile->in_step};
    if (memory->failed)
        return false;
    *snapshot = saved;
    integrator->splits_a_step |= tile->in_step;
    integrator->on_tape = integrator->last = integrator->last->next = snapshot;
    odl_tape_clear(&tile->tape);
    return true;
}

/* A tile that is not full runs no more vectors than it needs. */
static void set_count(odl_tile *tile, size_t count) {
    const odl_field *field = tile->field;
    tile->count = count;
    if (tile->lane_count == 1)
        return;
    tile->lane_count = tile->bank.lanes = odl_round_up(odl_max(count, 1), field->width);
    tile->saved_bytes = field->methods->saved_bytes(field, tile->lane_count);
}

/* Tells each trajectory how its lane ended, and returns whether all succeeded. */
static bool report(const odl_integrator *integrator) {
    const odl_tile *tile = &integrator->tile;
    bool succeeded = true;
    for (size_t l = 0; l < tile->count; l++) {
        const odl_lane *lane = &tile->lanes[l];
        odl_trajectory *trajectory = lane->trajectory;
        trajectory->status = tile->callback_failed         ? ODL_ERROR_CALLBACK
                             : tile->cancelled             ? ODL_CANCELLED
                             : !lane->running              ? lane->status
                             : integrator->has_one_section ? ODL_ERROR_LIMIT
                                                           : ODL_ERROR_MEMORY;
        trajectory->reached = lane->next_output;
        trajectory->end_time = lane->clock.time;
        trajectory->steps = lane->steps;
        trajectory->rejections = lane->rejections;
        trajectory->side_steps = lane->side_steps;
        succeeded &= trajectory->status == ODL_OK;
    }
    return succeeded;
}

bool odl_integrate(odl_integrator *integrator, odl_trajectory *trajectories, size_t count) {
    odl_tile *tile = &integrator->tile;
    odl_integrator_forget(integrator);
    set_count(tile, count);
    begin(tile, trajectories);
    do
        record_section(integrator);
    while (!is_finished(tile) && !integrator->has_one_section && start_new_section(integrator));

    return report(integrator);
}

bool odl_integrate_again(odl_integrator *integrator) {
    odl_tile *tile = &integrator->tile;
    if (tile->tape.keeps_inputs && odl_rerun(tile))
        return report(integrator);
    return odl_integrate(integrator, tile->lanes[0].trajectory, tile->count);
}

static void record_again(odl_integrator *integrator, const odl_snapshot *snapshot) {
    odl_tile *tile = &integrator->tile;
    if (snapshot == integrator->first) {
        begin(tile, tile->lanes[0].trajectory);
    } else {
        odl_copy(tile->bank.values, snapshot->arrays, bank_size(tile));
        memcpy(tile->lanes, snapshot->lanes, tile->lane_count * sizeof(odl_lane));
        tile->started = snapshot->started;
        tile->in_step = snapshot->in_step;
        tile->points_stand = false;
        odl_tape_clear(&tile->tape);
    }
    record_section(integrator);
    integrator->on_tape = snapshot;
}

void odl_integrator_replay(odl_integrator *integrator, bool backward,
                           void (*sweep)(odl_tile *, void *context), void *context) {
    if (!integrator->first)
        sweep(&integrator->tile, context);
    for (const odl_snapshot *section = backward ? integrator->last : integrator->first;
         section && !integrator->tile.cancelled;
         section = backward ? section->previous : section->next) {
        if (section != integrator->on_tape)
            record_again(integrator, section);
        if (!integrator->tile.cancelled)
            sweep(&integrator->tile, context);
    }
}

void odl_integrator_forget(odl_integrator *integrator) {
    odl_arena_release(&integrator->snapshot_memory);
    integrator->on_tape = integrator->first = integrator->last = NULL;
    integrator->splits_a_step = false;
}
