/* ---- Variables, and saved states ---- */

fmi2Status fmi2GetReal(fmi2Component component, const fmi2ValueReference references[], size_t count,
                       fmi2Real values[]) {
    instance *self = component;
    double *all = self->now.values;
    bool knows_slopes = false;
    for (size_t k = 0; k < count; k++) {
        if (references[k] >= VARIABLES)
            return fail(self, "there is no such variable");
        if (references[k] >= FIRST_SLOPE && references[k] < FIRST_INPUT && !knows_slopes) {
            model_field(self->now.time, all, all + FIRST_INPUT, all + FIRST_SLOPE);
            knows_slopes = true;
        }
        values[k] = all[references[k]];
    }
    return fmi2OK;
}

fmi2Status fmi2SetReal(fmi2Component component, const fmi2ValueReference references[], size_t count,
                       const fmi2Real values[]) {
    instance *self = component;
    const bool solver_has_states = self->type == fmi2CoSimulation && self->now.initialised;
    for (size_t k = 0; k < count; k++) {
        const bool is_input = references[k] >= FIRST_INPUT && references[k] < VARIABLES;
        if (!is_input && (references[k] >= FIRST_SLOPE || solver_has_states))
            return fail(self, "only inputs can be set, and states before initialisation ends");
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
