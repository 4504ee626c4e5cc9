/* ---- Inputs that are all known beforehand ---- */

typedef struct samples {
    size_t rows;
    double origin;
    const double *times, *inputs;
} samples;

/* Inputs that keep one time share a track: all of them, unless there are delays. */
#if HAS_DELAYS
enum { TRACKS = MODEL_INPUTS };
#else
enum { TRACKS = 1 };
#endif

typedef struct track {
    size_t first, last; /* its inputs are those from the first up to, but without, the last */
    size_t row;         /* that arrives at its next break */
    double next_break;
} track;

static double arrival(const samples *d, const track *k, size_t row) {
    const double time = d->times[row] - d->origin;
#if HAS_DELAYS
    if (delays[k->first] > 0)
        return odl_snap_to_row(d->times, d->rows, d->origin, time + delays[k->first]);
#else
    (void)k;
#endif
    return time;
}

/* Of rows with one time the last counts, and after the last row the inputs are held. */
static segment segment_from(const samples *d, const track *k, size_t row) {
    const bool last = row + 1 == d->rows;
    const double start = arrival(d, k, row), *u = d->inputs + row * MODEL_INPUTS;
    const segment g = {start,    last ? 2 * start - arrival(d, k, 0) : arrival(d, k, row + 1),
                       u,        MODEL_LINEAR_HOLD && !last ? u + MODEL_INPUTS : u,
                       k->first, k->last};
    return g;
}

#if HAS_DOSES
/* Adds up the doses of the rows that end with `row` and have its time. */
static bool doses_at(const samples *d, size_t row, double *due) {
    bool any = false;
    odl_fill(due, 0, MODEL_INPUTS);
    for (size_t r = row + 1; r-- > 0 && d->times[r] == d->times[row];)
        any = collect_doses(d->inputs + r * MODEL_INPUTS, due) || any;
    return any;
}

#endif
static bool brings_doses(const samples *d, const track *k) {
#if HAS_DOSES
    double due[MODEL_INPUTS];
    doses_at(d, k->row, due);
    for (size_t i = k->first; i < k->last; i++)
        if (due[i] != 0)
            return true;
#else
    (void)d, (void)k;
#endif
    return false;
}

/* Gives the solver the track's line up to its next break. Unless the line is `begun`, it begins
 * with the track's row. */
static void look_ahead(model_solver *s, const samples *d, track *k, bool begun) {
    for (; k->row < d->rows; k->row++) {
        const segment g = segment_from(d, k, k->row);
        if (k->row + 1 < d->rows && g.end == g.start)
            continue;
        if (!begun) {
            take_up(s, &g);
        } else if (brings_doses(d, k) || !extend(s, &g)) {
            k->next_break = g.start;
            return;
        }
        begun = true;
    }
    k->next_break = INFINITY;
}

/* Until the first row arrives, its values are held. */
static void begin_tracks(model_solver *s, const samples *d, track *tracks) {
    for (size_t j = 0; j < TRACKS; j++) {
        const track k = {j * MODEL_INPUTS / TRACKS, (j + 1) * MODEL_INPUTS / TRACKS, 0, 0};
        const segment held = {0, 0, d->inputs, d->inputs, k.first, k.last};
        tracks[j] = k;
        take_up(s, &held);
        look_ahead(s, d, &tracks[j], arrival(d, &k, 0) > 0);
        s->next_break = fmin(s->next_break, tracks[j].next_break);
    }
}

/* Crosses every break up to `time`, so that an output there sees the input that starts there. */
static model_status follow_tracks(model_solver *s, const samples *d, track *tracks, double time) {
    model_status status = MODEL_OK;
    while (status == MODEL_OK && s->next_break <= time) {
        status = cross_break(s);
        for (track *k = tracks; k < tracks + TRACKS; k++) {
            if (k->next_break == s->time)
                look_ahead(s, d, k, false);
            s->next_break = fmin(s->next_break, k->next_break);
        }
    }
    return status;
}
