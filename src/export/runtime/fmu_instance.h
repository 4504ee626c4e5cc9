/* ---- Instances ---- */

/* Value references count the states, their slopes and the inputs. */
enum {
    FIRST_SLOPE = MODEL_STATES,
    FIRST_INPUT = 2 * MODEL_STATES,
    VARIABLES = FIRST_INPUT + MODEL_INPUTS
};

/* All that changes, so that a copy of it is an FMU state. */
typedef struct memory {
    bool initialised;
    double time, stop;
    double values[VARIABLES + 1];      /* by value reference, with a spare for lack of inputs */
    double input_rates[VARIABLES + 1]; /* likewise */
    model_run run;
} memory;

typedef struct instance {
    fmi2CallbackFunctions host;
    fmi2Type type;
    memory now;
    char name[];
} instance;

static fmi2Status fail(const instance *self, const char *message) {
    self->host.logger(self->host.componentEnvironment, self->name, fmi2Error, "logStatusError",
                      "%s", message);
    return fmi2Error;
}

const char *fmi2GetTypesPlatform(void) {
    return fmi2TypesPlatform;
}

const char *fmi2GetVersion(void) {
    return fmi2Version;
}

fmi2Status fmi2Reset(fmi2Component component) {
    memory *now = &((instance *)component)->now;
    const double states[] = MODEL_DEFAULT_STATE;
    memset(now, 0, sizeof *now);
    now->stop = INFINITY;
    memcpy(now->values, states, sizeof states);
#if HAS_INPUTS
    const double inputs[] = MODEL_DEFAULT_INPUTS;
    memcpy(now->values + FIRST_INPUT, inputs, sizeof inputs);
#endif
    return fmi2OK;
}

/* Why there can be no such instance, or NULL. */
static const char *objection(fmi2Type type, fmi2String given_guid) {
    if (!given_guid || strcmp(given_guid, guid) != 0)
        return "the GUID is not this binary's";
#if HAS_MODEL_EXCHANGE
    (void)type;
#else
    if (type != fmi2CoSimulation)
        return "this model runs only under its own solver: use Co-Simulation";
#endif
    return NULL;
}

fmi2Component fmi2Instantiate(fmi2String name, fmi2Type type, fmi2String given_guid,
                              fmi2String resources, const fmi2CallbackFunctions *host,
                              fmi2Boolean visible, fmi2Boolean logging) {
    (void)resources, (void)visible, (void)logging;
    if (!name || !host || !host->logger || !host->allocateMemory || !host->freeMemory)
        return NULL;
    const char *reason = objection(type, given_guid);
    instance *self = reason ? NULL : host->allocateMemory(1, sizeof *self + strlen(name) + 1);
    if (!self) {
        host->logger(host->componentEnvironment, name, fmi2Error, "logStatusError", "%s",
                     reason ? reason : "out of memory");
        return NULL;
    }
    memcpy(&self->host, host, sizeof *host);
    memcpy(self->name, name, strlen(name) + 1);
    self->type = type;
    fmi2Reset(self);
    return self;
}

void fmi2FreeInstance(fmi2Component component) {
    if (component)
        ((instance *)component)->host.freeMemory(component);
}

/* The solver is part of the model, so the importer's tolerance is not used. */
fmi2Status fmi2SetupExperiment(fmi2Component component, fmi2Boolean has_tolerance,
                               fmi2Real tolerance, fmi2Real start, fmi2Boolean has_stop,
                               fmi2Real stop) {
    memory *now = &((instance *)component)->now;
    (void)has_tolerance, (void)tolerance;
    now->time = start;
    now->stop = has_stop ? stop : INFINITY;
    return fmi2OK;
}

fmi2Status fmi2ExitInitializationMode(fmi2Component component) {
    instance *self = component;
    memory *now = &self->now;
    if (self->type == fmi2CoSimulation &&
        model_start(&now->run, now->time, now->stop, now->values) != MODEL_OK)
        return fail(self, "the start must be finite, and not after the stop time");
    now->initialised = true;
    return fmi2OK;
}
