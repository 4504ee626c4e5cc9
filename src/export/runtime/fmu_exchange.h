/* ---- Model Exchange ---- */

static fmi2Status copy_states(const instance *self, double *to, const double *from, size_t count) {
    if (count != MODEL_STATES)
        return fail(self, "the model has another number of states");
    memcpy(to, from, count * sizeof *to);
    return fmi2OK;
}

fmi2Status fmi2SetTime(fmi2Component component, fmi2Real time) {
    ((instance *)component)->now.values[NOW] = time;
    return fmi2OK;
}

fmi2Status fmi2SetContinuousStates(fmi2Component component, const fmi2Real x[], size_t count) {
    return copy_states(component, ((instance *)component)->now.values, x, count);
}

fmi2Status fmi2GetContinuousStates(fmi2Component component, fmi2Real x[], size_t count) {
    return copy_states(component, x, ((instance *)component)->now.values, count);
}

fmi2Status fmi2GetNominalsOfContinuousStates(fmi2Component component, fmi2Real x[], size_t count) {
    return copy_states(component, x, nominals, count);
}

fmi2Status fmi2GetDerivatives(fmi2Component component, fmi2Real dxdt[], size_t count) {
    memory *now = &((instance *)component)->now;
    calculate(component, true, now->values);
    return copy_states(component, dxdt, now->values + FIRST_SLOPE, count);
}

#if HAS_DELAYS
/* Tells the run of the inputs since the latest record: a line to the present ones, or else those
 * of that record, and now a jump. */
static fmi2Status record_inputs(instance *self) {
    memory *now = &self->now;
    const double t = now->values[NOW] / seconds, *u = now->values + FIRST_INPUT;
    if (model_record(&now->run, t, now->recorded, MODEL_LINEAR_HOLD ? u : NULL) != MODEL_OK ||
        (!MODEL_LINEAR_HOLD && model_record(&now->run, t, u, NULL) != MODEL_OK))
        return fail(self, "the inputs must be finite, and time must go forward");
    now->recorded_time = now->values[NOW];
    memcpy(now->recorded, u, sizeof now->recorded);
    return fmi2OK;
}

#endif
/* The only events are the arrivals of held inputs that have a delay. */
fmi2Status fmi2NewDiscreteStates(fmi2Component component, fmi2EventInfo *events) {
    memset(events, 0, sizeof *events);
#if HAS_DELAYS
    const fmi2Status status = record_inputs(component);
    events->nextEventTime = model_next_arrival(&((instance *)component)->now.run) * seconds;
    events->nextEventTimeDefined = !MODEL_LINEAR_HOLD && isfinite(events->nextEventTime);
    return status;
#else
    (void)component;
    return fmi2OK;
#endif
}

fmi2Status fmi2CompletedIntegratorStep(fmi2Component component, fmi2Boolean never_goes_back,
                                       fmi2Boolean *has_event, fmi2Boolean *terminate) {
    (void)component, (void)never_goes_back;
    *has_event = *terminate = fmi2False;
#if HAS_DELAYS
    instance *self = component;
    if (MODEL_LINEAR_HOLD)
        return record_inputs(self);
    /* Some importers change a discrete input without an event. */
    for (size_t i = 0; i < MODEL_INPUTS; i++)
        *has_event |= self->now.values[FIRST_INPUT + i] != self->now.recorded[i];
#endif
    return fmi2OK;
}

fmi2Status fmi2GetEventIndicators(fmi2Component component, fmi2Real indicators[], size_t count) {
    (void)component, (void)indicators, (void)count;
    return fmi2OK;
}

fmi2Status fmi2EnterEventMode(fmi2Component component) {
    (void)component;
    return fmi2OK;
}

fmi2Status fmi2EnterContinuousTimeMode(fmi2Component component) {
    (void)component;
    return fmi2OK;
}
