enum {
    MODEL_STATES = 2,
    MODEL_MEASURED = 2,
    MODEL_INPUTS = 1,
    MODEL_PARAMETERS = 1,
    MODEL_HISTORY = 8,
    MODEL_LINEAR_HOLD = 1,
    MODEL_STAGES = 2,
    MODEL_COUPLED_STAGES = 1,
    MODEL_PAST_SLOPES = 2
};

#define MODEL_DEFAULT_STATE                                                                        \
    { 0, 0 }
#define MODEL_DEFAULT_INPUTS                                                                       \
    { 0 }
#define MODEL_DEFAULT_OUTPUTS MODEL_DEFAULT_STATE
#define MODEL_INPUT_DELAYS MODEL_DEFAULT_INPUTS
#define MODEL_DEFAULT_PARAMETERS MODEL_DEFAULT_INPUTS
#define MODEL_INPUT_IS_DOSE MODEL_DEFAULT_INPUTS
#define MODEL_SWITCHES MODEL_DEFAULT_INPUTS
#define MODEL_START_TIME 0
