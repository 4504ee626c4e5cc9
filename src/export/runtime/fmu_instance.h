/* ---- Instances ---- */

/* Value references count the states, their slopes, the inputs, time, the outputs if they are
 * not the first states, and the parameters. Time is in seconds, and slopes are per second. */
enum {
    FIRST_SLOPE = MODEL_STATES,
    FIRST_INPUT = 2 * MODEL_STATES,
    NOW = FIRST_INPUT + MODEL_INPUTS,
#if HAS_OUTPUT_MAP
    FIRST_OUTPUT = NOW + 1,
    FIRST_HIDDEN = 0,
    FIRST_PARAMETER = FIRST_OUTPUT + MODEL_MEASURED,
#else
    FIRST_OUTPUT = 0,
    FIRST_HIDDEN = MODEL_MEASURED,
    FIRST_PARAMETER = NOW + 1,
#endif
#if HAS_PARAMETERS
    VARIABLES = FIRST_PARAMETER + MODEL_PARAMETERS
#else
    VARIABLES = FIRST_PARAMETER
#endif
};

/* Calls one of the model's functions under the parameters among values [VARIABLES]. */
#if HAS_PARAMETERS
#define UNDER(values, function, ...) function##_with((values) + FIRST_PARAMETER, __VA_ARGS__)
#else
#define UNDER(values, function, ...) function(__VA_ARGS__)
#endif

static const double default_state[] = MODEL_DEFAULT_STATE,
                    default_outputs[] = MODEL_DEFAULT_OUTPUTS;

/* All that changes, so that a copy of it is an FMU state. */
typedef struct memory {
    bool initialised;
    double stop;
    double values[VARIABLES]; /* by value reference; outputs that are no states as they were set */
    double input_rates[VARIABLES]; /* likewise */
#if HAS_DELAYS
    double recorded_time, recorded[MODEL_INPUTS]; /* the latest that `run` has, in Model Exchange */
#endif
#if HAS_DOSES
    double given[MODEL_INPUTS]; /* a dose's input is the total so far, and this what has acted */
#endif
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
    memset(now, 0, sizeof *now);
    now->stop = INFINITY;
    memcpy(now->values + FIRST_OUTPUT, default_outputs, sizeof default_outputs);
    memcpy(now->values, default_state, sizeof default_state);
#if HAS_INPUTS
    const double inputs[] = MODEL_DEFAULT_INPUTS;
    memcpy(now->values + FIRST_INPUT, inputs, sizeof inputs);
#endif
#if HAS_PARAMETERS
    const double parameters[] = MODEL_DEFAULT_PARAMETERS;
    memcpy(now->values + FIRST_PARAMETER, parameters, sizeof parameters);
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
    now->values[NOW] = start;
    now->stop = has_stop ? stop : INFINITY;
    return fmi2OK;
}

#if HAS_SEARCH_FROM_OUTPUTS
static bool differ(const double *values, const double *defaults, size_t first, size_t end) {
    while (first < end && values[first] == defaults[first])
        first++;
    return first < end;
}

#endif
/* Completes start values [VARIABLES]. If outputs were set and no other state was, the state is the
 * likeliest that has them. Otherwise the equations start the states that were not set. Importers
 * set every start value, so only a changed one counts as set. */
static model_status complete_start(double *values) {
#if HAS_SEARCH_FROM_OUTPUTS
    if (differ(values + FIRST_OUTPUT, default_outputs, 0, MODEL_MEASURED) &&
        !differ(values, default_state, FIRST_HIDDEN, MODEL_STATES))
        return UNDER(values, model_find_state, values[NOW] / seconds, values + FIRST_OUTPUT,
                     values + FIRST_INPUT, values);
#else
    (void)values;
#endif
#if HAS_STARTS
    double starts[MODEL_STATES];
    memcpy(starts, values, sizeof starts);
    UNDER(values, model_set_starts, values[NOW] / seconds, values + FIRST_INPUT, starts);
    for (size_t i = 0; i < MODEL_STATES; i++)
        values[i] = values[i] == default_state[i] ? starts[i] : values[i];
#endif
    return MODEL_OK;
}

fmi2Status fmi2ExitInitializationMode(fmi2Component component) {
    instance *self = component;
    memory *now = &self->now;
    if (complete_start(now->values) != MODEL_OK ||
        UNDER(now->values, model_start, &now->run, now->values[NOW] / seconds, now->stop / seconds,
              now->values) != MODEL_OK)
        return fail(self,
                    "the start must be finite, above any minimum, and not after the stop time");
#if HAS_DELAYS
    now->recorded_time = now->values[NOW];
    memcpy(now->recorded, now->values + FIRST_INPUT, sizeof now->recorded);
#endif
    now->initialised = true;
    return fmi2OK;
}
#if HAS_DOSES

/* Gives what the totals have grown by, along a run that has reached the present. */
static model_status give_doses(memory *now, model_run *run) {
    double due[MODEL_INPUTS];
    for (size_t i = 0; i < MODEL_INPUTS; i++)
        due[i] = now->values[FIRST_INPUT + i] - now->given[i];
    memcpy(now->given, now->values + FIRST_INPUT, sizeof now->given);
    return model_dose(run, due, now->values);
}
#endif
