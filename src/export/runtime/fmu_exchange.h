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
/* When a held input arrives after its delay, or the equations switch. */
static double next_event(const memory *now) {
    double next = INFINITY;
#if HAS_DELAYS
    if (!MODEL_LINEAR_HOLD)
        next = model_next_arrival(&now->run) * seconds;
#endif
#if HAS_SWITCHES
    const double switches[] = MODEL_SWITCHES;
    for (size_t k = 0; k < sizeof switches / sizeof *switches; k++)
        if (switches[k] * seconds > now->values[NOW])
            next = fmin(next, switches[k] * seconds);
#endif
    (void)now;
    return next;
}

fmi2Status fmi2NewDiscreteStates(fmi2Component component, fmi2EventInfo *events) {
    memory *now = &((instance *)component)->now;
    memset(events, 0, sizeof *events);
#if HAS_DELAYS
    if (record_inputs(component) != fmi2OK)
        return fmi2Error;
#endif
#if HAS_DOSES
    model_run present;
    if (UNDER(now->values, model_start, &present, now->values[NOW] / seconds, INFINITY,
              now->values) != MODEL_OK ||
        give_doses(now, &present) != MODEL_OK)
        return fail(component, "the states and the doses must be finite");
    events->valuesOfContinuousStatesChanged = fmi2True;
#endif
    events->nextEventTime = next_event(now);
    events->nextEventTimeDefined = isfinite(events->nextEventTime);
    return fmi2OK;
}

fmi2Status fmi2CompletedIntegratorStep(fmi2Component component, fmi2Boolean never_goes_back,
                                       fmi2Boolean *has_event, fmi2Boolean *terminate) {
    (void)component, (void)never_goes_back;
    *has_event = *terminate = fmi2False;
#if HAS_DOSES
    const memory *now = &((instance *)component)->now;
    const bool is_dose[] = MODEL_INPUT_IS_DOSE;
    for (size_t i = 0; i < MODEL_INPUTS; i++)
        *has_event |= is_dose[i] && now->values[FIRST_INPUT + i] != now->given[i];
#endif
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
