/* ---- Variables, and saved states ---- */

static bool is_slope(fmi2ValueReference reference) {
    return reference >= FIRST_SLOPE && reference < FIRST_INPUT;
}

/* The inputs that act, at the time and under the inputs among values [VARIABLES]. */
static void find_acting_inputs(const instance *self, const double *values, double *acting) {
#if HAS_DELAYS
    /* In Model Exchange, a held input changes only at an event. */
    const memory *now = &self->now;
    const bool waits = self->type == fmi2ModelExchange && !MODEL_LINEAR_HOLD;
    model_acting_inputs(&now->run, (waits ? now->recorded_time : values[NOW]) / seconds,
                        values + FIRST_INPUT, acting);
#else
    (void)self;
    memcpy(acting, values + FIRST_INPUT, (MODEL_INPUTS + 1) * sizeof *acting);
#endif
}

/* Fills in the slopes or the outputs among values [VARIABLES], from the others. */
static void calculate(const instance *self, bool slopes, double *values) {
    const double t = values[NOW] / seconds;
    double u[MODEL_INPUTS + 1];
    find_acting_inputs(self, values, u);
    if (!slopes) {
        UNDER(values, model_outputs, t, values, u, values + FIRST_OUTPUT);
        return;
    }
    UNDER(values, model_field, t, values, u, values + FIRST_SLOPE);
    for (size_t i = FIRST_SLOPE; i < FIRST_INPUT; i++)
        values[i] /= seconds;
}

fmi2Status fmi2GetReal(fmi2Component component, const fmi2ValueReference references[], size_t count,
                       fmi2Real values[]) {
    const instance *self = component;
    bool wants_slopes = false, wants_outputs = false;
    for (size_t k = 0; k < count; k++) {
        if (references[k] >= VARIABLES)
            return fail(self, "there is no such variable");
        wants_slopes |= is_slope(references[k]);
        wants_outputs |= references[k] > NOW;
    }
    double all[VARIABLES];
    memcpy(all, self->now.values, sizeof all);
    if (!self->now.initialised && complete_start(all) != MODEL_OK)
        return fail(self, "the start must be finite, and above any minimum");
    if (wants_slopes)
        calculate(self, true, all);
    if (wants_outputs)
        calculate(self, false, all);
    for (size_t k = 0; k < count; k++)
        values[k] = all[references[k]];
    return fmi2OK;
}

/* Of slopes, outputs and states, by states and inputs. An input with a delay has no effect yet. */
fmi2Status fmi2GetDirectionalDerivative(fmi2Component component,
                                        const fmi2ValueReference unknowns[], size_t unknown_count,
                                        const fmi2ValueReference knowns[], size_t known_count,
                                        const fmi2Real direction[], fmi2Real derivative[]) {
    const instance *self = component;
    double all[VARIABLES], changes[VARIABLES] = {0}, u[MODEL_INPUTS + 1], dy[MODEL_MEASURED];
    for (size_t k = 0; k < known_count; k++) {
        if (knowns[k] >= NOW || is_slope(knowns[k]))
            return fail(self, "derivatives are by states and inputs");
        changes[knowns[k]] += direction[k];
    }
#if HAS_DELAYS
    const double delays[] = MODEL_INPUT_DELAYS;
    for (size_t i = 0; i < MODEL_INPUTS; i++)
        changes[FIRST_INPUT + i] *= delays[i] == 0;
#endif
    memcpy(all, self->now.values, sizeof all);
    if (!self->now.initialised && complete_start(all) != MODEL_OK)
        return fail(self, "the start must be finite, and above any minimum");
    find_acting_inputs(self, all, u);
    UNDER(all, model_changes, all[NOW] / seconds, all, u, changes, changes + FIRST_INPUT,
          changes + FIRST_SLOPE, dy);
    memcpy(changes + FIRST_OUTPUT, dy, sizeof dy);
    for (size_t k = 0; k < unknown_count; k++) {
        if (unknowns[k] >= FIRST_PARAMETER || (unknowns[k] >= FIRST_INPUT && unknowns[k] <= NOW))
            return fail(self, "derivatives are of slopes and outputs");
        derivative[k] = changes[unknowns[k]] / (is_slope(unknowns[k]) ? seconds : 1);
    }
    return fmi2OK;
}

static bool can_set(const instance *self, fmi2ValueReference reference) {
    if (reference < FIRST_SLOPE)
        return !self->now.initialised || self->type == fmi2ModelExchange;
    if (reference > NOW)
        return !self->now.initialised && reference < VARIABLES;
    return reference >= FIRST_INPUT && reference != NOW;
}

fmi2Status fmi2SetReal(fmi2Component component, const fmi2ValueReference references[], size_t count,
                       const fmi2Real values[]) {
    instance *self = component;
    for (size_t k = 0; k < count; k++) {
        if (!can_set(self, references[k]))
            return fail(self, "only inputs can be set, and start values and parameters before "
                              "initialisation ends");
        self->now.values[references[k]] = values[k];
    }
    return fmi2OK;
}

static fmi2Status save(const instance *self, const void *source, fmi2FMUstate *state) {
    if (!*state)
        *state = self->host.allocateMemory(1, sizeof(memory));
    if (!*state)
        return fail(self, "out of memory");
    memcpy(*state, source, sizeof(memory));
    return fmi2OK;
}

fmi2Status fmi2GetFMUstate(fmi2Component component, fmi2FMUstate *state) {
    return save(component, &((instance *)component)->now, state);
}

fmi2Status fmi2SetFMUstate(fmi2Component component, fmi2FMUstate state) {
    memcpy(&((instance *)component)->now, state, sizeof(memory));
    return fmi2OK;
}

fmi2Status fmi2FreeFMUstate(fmi2Component component, fmi2FMUstate *state) {
    if (state && *state) {
        ((instance *)component)->host.freeMemory(*state);
        *state = NULL;
    }
    return fmi2OK;
}

/* A serialised state is the GUID, and then the memory. */
enum { SERIALISED_SIZE = sizeof guid + sizeof(memory) };

fmi2Status fmi2SerializedFMUstateSize(fmi2Component component, fmi2FMUstate state, size_t *size) {
    (void)component, (void)state;
    *size = SERIALISED_SIZE;
    return fmi2OK;
}

fmi2Status fmi2SerializeFMUstate(fmi2Component component, fmi2FMUstate state, fmi2Byte bytes[],
                                 size_t size) {
    if (size < SERIALISED_SIZE)
        return fail(component, "there is too little room for the state");
    memcpy(bytes, guid, sizeof guid);
    memcpy(bytes + sizeof guid, state, sizeof(memory));
    return fmi2OK;
}

fmi2Status fmi2DeSerializeFMUstate(fmi2Component component, const fmi2Byte bytes[], size_t size,
                                   fmi2FMUstate *state) {
    if (size != SERIALISED_SIZE || memcmp(bytes, guid, sizeof guid) != 0)
        return fail(component, "these bytes are not a state of this FMU");
    *state = NULL;
    return save(component, bytes + sizeof guid, state);
}
