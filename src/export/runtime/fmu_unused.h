/* ---- What the standard asks for, and this model has no use for ---- */

static fmi2Status only_reals(const instance *self, size_t count) {
    return count == 0 ? fmi2OK : fail(self, "every variable is a Real");
}

fmi2Status fmi2GetInteger(fmi2Component component, const fmi2ValueReference references[],
                          size_t count, fmi2Integer values[]) {
    (void)references, (void)values;
    return only_reals(component, count);
}

fmi2Status fmi2SetInteger(fmi2Component component, const fmi2ValueReference references[],
                          size_t count, const fmi2Integer values[]) {
    (void)references, (void)values;
    return only_reals(component, count);
}

fmi2Status fmi2GetBoolean(fmi2Component component, const fmi2ValueReference references[],
                          size_t count, fmi2Boolean values[]) {
    (void)references, (void)values;
    return only_reals(component, count);
}

fmi2Status fmi2SetBoolean(fmi2Component component, const fmi2ValueReference references[],
                          size_t count, const fmi2Boolean values[]) {
    (void)references, (void)values;
    return only_reals(component, count);
}

fmi2Status fmi2GetString(fmi2Component component, const fmi2ValueReference references[],
                         size_t count, fmi2String values[]) {
    (void)references, (void)values;
    return only_reals(component, count);
}

fmi2Status fmi2SetString(fmi2Component component, const fmi2ValueReference references[],
                         size_t count, const fmi2String values[]) {
    (void)references, (void)values;
    return only_reals(component, count);
}

/* Errors are always logged, and nothing else is. */
fmi2Status fmi2SetDebugLogging(fmi2Component component, fmi2Boolean on, size_t count,
                               const fmi2String categories[]) {
    (void)component, (void)on, (void)count, (void)categories;
    return fmi2OK;
}

fmi2Status fmi2EnterInitializationMode(fmi2Component component) {
    (void)component;
    return fmi2OK;
}

fmi2Status fmi2Terminate(fmi2Component component) {
    (void)component;
    return fmi2OK;
}

fmi2Status fmi2GetStatus(fmi2Component component, const fmi2StatusKind kind, fmi2Status *value) {
    (void)component, (void)kind, (void)value;
    return fmi2Discard;
}

fmi2Status fmi2GetIntegerStatus(fmi2Component component, const fmi2StatusKind kind,
                                fmi2Integer *value) {
    (void)component, (void)kind, (void)value;
    return fmi2Discard;
}

fmi2Status fmi2GetStringStatus(fmi2Component component, const fmi2StatusKind kind,
                               fmi2String *value) {
    (void)component, (void)kind, (void)value;
    return fmi2Discard;
}

fmi2Status fmi2CancelStep(fmi2Component component) {
    return fail(component, "no step is ever pending");
}

fmi2Status fmi2GetRealOutputDerivatives(fmi2Component component,
                                        const fmi2ValueReference references[], size_t count,
                                        const fmi2Integer orders[], fmi2Real values[]) {
    (void)references, (void)count, (void)orders, (void)values;
    return fail(component, "this FMU gives no derivatives of outputs");
}
