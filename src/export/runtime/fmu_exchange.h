/* ---- Model Exchange ---- */

static fmi2Status copy_states(const instance *self, double *to, const double *from, size_t count) {
    if (count != MODEL_STATES)
        return fail(self, "the model has another number of states");
    memcpy(to, from, count * sizeof *to);
    return fmi2OK;
}

fmi2Status fmi2SetTime(fmi2Component component, fmi2Real time) {
    ((instance *)component)->now.time = time;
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
    model_field(now->time, now->values, now->values + FIRST_INPUT, now->values + FIRST_SLOPE);
    return copy_states(component, dxdt, now->values + FIRST_SLOPE, count);
}

/* The model has no events. */
fmi2Status fmi2NewDiscreteStates(fmi2Component component, fmi2EventInfo *events) {
    (void)component;
    memset(events, 0, sizeof *events);
    return fmi2OK;
}

fmi2Status fmi2CompletedIntegratorStep(fmi2Component component, fmi2Boolean never_goes_back,
                                       fmi2Boolean *has_event, fmi2Boolean *terminate) {
    (void)component, (void)never_goes_back;
    *has_event = *terminate = fmi2False;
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
