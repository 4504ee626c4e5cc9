/* ---- Delayed inputs that come as time goes by ---- */

/* A history holds an input's lines in the times at which they act. Each lasts until the next. */
static size_t line_acting(const model_history *h, double time) {
    size_t k = 0;
    while (k + 1 < h->count && h->lines[k + 1].start <= time)
        k++;
    return k;
}

static void drop_lines(model_history *h, size_t first, size_t count) {
    h->count -= count;
    for (size_t k = first; k < h->count; k++)
        h->lines[k] = h->lines[k + count];
}

/* Makes room, by giving the two shortest neighbours that are still to come their common mean. */
static void merge_shortest(model_history *h) {
    model_line *best = h->lines + 1;
    for (model_line *line = best; line + 2 < h->lines + h->count; line++)
        if (line[2].start - line[0].start < best[2].start - best[0].start)
            best = line;
    double area = 0;
    for (const model_line *line = best; line < best + 2; line++)
        area +=
            value_at(line, (line[0].start + line[1].start) / 2) * (line[1].start - line[0].start);
    best->value = area / (best[2].start - best[0].start);
    best->slope = 0;
    drop_lines(h, (size_t)(best + 1 - h->lines), 1);
}

/* Sends input i of `g` on its way. Before the start, it had its first value. */
static void send_input(model_run *run, const segment *g, size_t i) {
    model_history *h = &run->histories[i];
    const double start = g->start + delays[i], end = g->end + delays[i];
    const model_line held = {0, g->from[i], 0}, fresh = {start, g->from[i], 0};
    if (g->start == 0) {
        h->lines[0] = held;
        h->count = 1;
    }
    drop_lines(h, 0, line_acting(h, g->start));
    if (h->count > 1 && h->lines[h->count - 1].start >= start)
        h->count--; /* it lasted no time */
    const model_line *last = &h->lines[h->count - 1];
    if (!passes(last, run->solver.origin, start, g->from[i]) ||
        !passes(last, run->solver.origin, end, g->to[i])) {
        if (h->count == MODEL_HISTORY)
            merge_shortest(h);
        h->lines[h->count++] = fresh;
    }
    if (g->from != g->to && end > start)
        aim(&h->lines[h->count - 1], end, g->to[i]);
}

static void send_inputs(model_run *run, const segment *g) {
    for (size_t i = 0; i < MODEL_INPUTS; i++)
        send_input(run, g, i);
    if (g->end > g->start)
        run->interval = g->end - g->start;
}

/* A change that arrives this near to one of the caller's times falls on it. */
static double arrival_slack(const model_run *run, size_t i) {
    const double rounding = 8 * DBL_EPSILON * (fabs(run->solver.origin) + run->now);
    return fmin(ODL_DELAY_SLACK * run->interval + rounding, ODL_DELAY_SLACK * delays[i]);
}

/* The inputs that act during `g`, from `start` to the next arrival. It points to `from` and `to`.
 */
static segment next_part(const model_run *run, const segment *g, double start, double *from,
                         double *to) {
    const model_line *acting[MODEL_INPUTS];
    segment part = {start, g->end, from, to, 0, MODEL_INPUTS};
    for (size_t i = 0; i < MODEL_INPUTS; i++) {
        const model_history *h = &run->histories[i];
        const double near = arrival_slack(run, i);
        const size_t k = line_acting(h, fmax(start, g->start + near));
        acting[i] = &h->lines[k];
        if (k + 1 < h->count && h->lines[k + 1].start < g->end - near)
            part.end = fmin(part.end, h->lines[k + 1].start);
    }
    for (size_t i = 0; i < MODEL_INPUTS; i++) {
        from[i] = value_at(acting[i], start);
        to[i] = value_at(acting[i], part.end);
    }
    return part;
}

static model_status follow_delayed(model_run *run, const segment *g, double *x) {
    model_status status = MODEL_OK;
    double from[MODEL_INPUTS], to[MODEL_INPUTS];
    send_inputs(run, g);
    for (double start = g->start; status == MODEL_OK && start < g->end;) {
        const segment part = next_part(run, g, start, from, to);
        status = follow(&run->solver, &part, part.end == g->end ? x : NULL);
        start = part.end;
    }
    return status;
}

model_status model_record(model_run *run, double t, const double *u, const double *u_end) {
    const segment g = {run->now, t - run->solver.origin, u, u_end ? u_end : u, 0, MODEL_INPUTS};
    if (!isfinite(g.end) || g.end < g.start || !is_finite(&g))
        return MODEL_BAD_ARGUMENT;
    run->now = g.end;
    send_inputs(run, &g);
    return MODEL_OK;
}

void model_acting_inputs(const model_run *run, double t, const double *u, double *acting) {
    const double time = t - run->solver.origin;
    for (size_t i = 0; i < MODEL_INPUTS; i++) {
        const model_history *h = &run->histories[i];
        const double unrecorded = time - delays[i] - run->now;
        if (delays[i] == 0 || h->count == 0) {
            acting[i] = u[i];
        } else if (MODEL_LINEAR_HOLD && unrecorded > 0) {
            const double latest = value_at(&h->lines[h->count - 1], run->now + delays[i]);
            acting[i] = latest + (u[i] - latest) * unrecorded / (time - run->now);
        } else {
            acting[i] = value_at(&h->lines[line_acting(h, time + arrival_slack(run, i))], time);
        }
    }
}

double model_next_arrival(const model_run *run) {
    double earliest = INFINITY;
    for (size_t i = 0; i < MODEL_INPUTS; i++) {
        const model_history *h = &run->histories[i];
        const size_t next = line_acting(h, run->now + arrival_slack(run, i)) + 1;
        if (next < h->count)
            earliest = fmin(earliest, h->lines[next].start);
    }
    return run->solver.origin + earliest;
}
