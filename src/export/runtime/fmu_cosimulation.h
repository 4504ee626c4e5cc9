/* ---- Co-Simulation ---- */

fmi2Status fmi2SetRealInputDerivatives(fmi2Component component,
                                       const fmi2ValueReference references[], size_t count,
                                       const fmi2Integer orders[], const fmi2Real values[]) {
    instance *self = component;
    for (size_t k = 0; k < count; k++) {
        if (references[k] < FIRST_INPUT || references[k] >= NOW || orders[k] != 1)
            return fail(self, "only the first derivatives of inputs can be set");
        self->now.input_rates[references[k]] = values[k];
    }
    return fmi2OK;
}

static const char *explain(model_status status) {
    switch (status) {
    case MODEL_BLOW_UP:
        return "the solution grew without bound";
    case MODEL_UNDERFLOW:
        return "the solver's step shrank to nothing";
    case MODEL_TOO_MANY_STEPS:
        return "the solver ran out of steps; take shorter communication steps";
    case MODEL_NO_CONVERGENCE:
        return "an implicit stage did not converge";
    default:
        return "the inputs and the time must be finite";
    }
}

fmi2Status fmi2DoStep(fmi2Component component, fmi2Real point, fmi2Real size,
                      fmi2Boolean never_goes_back) {
    instance *self = component;
    memory *now = &self->now;
    (void)never_goes_back;
    if (self->type != fmi2CoSimulation || !now->initialised)
        return fail(self, "only an initialised Co-Simulation can step");
    /* A master's clock drifts, as it adds up its steps. */
    const double time = now->values[NOW], drift = 1e-3 * size + 8 * DBL_EPSILON * fabs(point);
    if (!(size >= 0 && fabs(point - time) <= drift))
        return fail(self, "a step must go forward from the end of the one before");
    if (point + size > now->stop + drift)
        return fail(self, "a step must not go past the stop time");
#if HAS_DOSES
    const model_status dosed = give_doses(now, &now->run);
    if (dosed != MODEL_OK)
        return fail(self, explain(dosed));
#endif
    const double end = fmax(point + size, time);
    double at_end[VARIABLES];
    for (size_t i = FIRST_INPUT; i <= NOW; i++)
        at_end[i] = now->values[i] + now->input_rates[i] * (end - time);
    const model_status status = model_step(&now->run, end / seconds, now->values + FIRST_INPUT,
                                           at_end + FIRST_INPUT, now->values);
    if (status != MODEL_OK)
        return fail(self, explain(status));
    now->values[NOW] = end;
    return fmi2OK;
}

fmi2Status fmi2GetRealStatus(fmi2Component component, const fmi2StatusKind kind, fmi2Real *value) {
    *value = ((instance *)component)->now.values[NOW];
    return kind == fmi2LastSuccessfulTime ? fmi2OK : fmi2Discard;
}

fmi2Status fmi2GetBooleanStatus(fmi2Component component, const fmi2StatusKind kind,
                                fmi2Boolean *value) {
    (void)component;
    *value = fmi2False;
    return kind == fmi2Terminated ? fmi2OK : fmi2Discard;
}
