/* A model: its equations, the scaling of its data, its column names and its locked solver. */
#ifndef ODELOCK_MODEL_H
#define ODELOCK_MODEL_H

#include <odelock/data.h>
#include <odelock/solver.h>

/* Each is PyTorch's with its default settings. */
typedef enum odl_activation {
    ODL_TANH,
    ODL_SOFTPLUS,
    ODL_SILU,
    ODL_ELU,
    ODL_RELU,
    ODL_SIGMOID,
    ODL_GELU,
    ODL_LEAKY_RELU,
} odl_activation;

/* Of the network's weights and arithmetic. Time and the solver's state are always double. */
typedef enum odl_precision { ODL_F64, ODL_F32 } odl_precision;

typedef struct odl_network {
    size_t layer_count;            /* hidden layers */
    size_t layers[ODL_MAX_LAYERS]; /* their widths */
    odl_activation activation;
    odl_precision precision;
    bool linear_term;  /* adds a linear map of the states and inputs to the output */
    bool cubed_states; /* feeds the network each state's cube */
} odl_network;

typedef enum odl_verdict { ODL_UNAUDITED, ODL_INDEPENDENT, ODL_DEPENDENT } odl_verdict;

/* The names that files and options use for each enumeration, in its order, ended by NULL. */
ODL_API const char *const *odl_activation_names(void);
ODL_API const char *const *odl_precision_names(void);
ODL_API const char *const *odl_hold_names(void);
ODL_API const char *const *odl_verdict_names(void);

typedef struct odl_model odl_model;

typedef struct odl_model_info {
    odl_columns columns;  /* the strings live as long as the model */
    size_t order;         /* the states of its ODE, which may be fewer than the measured columns */
    size_t hidden_states; /* those beyond the number of measured columns */
    odl_network network;  /* of the slope; without hidden layers, that is linear or a polynomial */
    size_t degree;        /* of that polynomial; 0 for none */
    size_t output_width;  /* of the network from the states to the measured columns; 0 for none */
    bool feedthrough;     /* an input acts on a measured column at once */
    size_t parameters;
    odl_solver solver;
    double effective_step; /* the step after input breaks shortened it in training; 0 if adaptive */
    odl_hold hold;
    size_t warmup;  /* rows that set the start state by default */
    double error;   /* RMS training error in units of each state's spread; NaN if imported */
    double horizon; /* how far ahead the model predicts well; infinite if no limit was seen */
    odl_verdict verdict;
    double gap;       /* behind the verdict; NaN if unaudited */
    double tolerance; /* the largest gap that counts as independent */
    bool unfinished;  /* its fit was stopped early */
    bool has_bands;   /* it knows its own uncertainty */

    /* Of a model of equations, in which `network` is that of each net(...). */
    bool has_equations;
    bool starts_itself; /* every state has a start, so a run needs no measurement */
    size_t network_count;
    size_t estimate_count; /* see odl_model_estimates() */

    /* Of a graph from PyTorch that is more than one network. It has a network_count too, and
     * `network` is the first of those. */
    bool is_traced;
} odl_model_info;

ODL_API odl_model_info odl_model_describe(const odl_model *model);

typedef struct odl_column_info {
    bool logarithmic; /* the model works with its logarithm, so a prediction is never negative */
    bool has_skill;   /* false for a measured column that the model just holds at its start */
    double delay;     /* of an input, in the data's unit of time */
    bool is_dose;     /* an input by which a state jumps */
    bool is_ignored;  /* an input that no network reads, since the fit found no effect of it */
} odl_column_info;

enum { ODL_FORM_BYTES = 512 }; /* room enough */

/* Its form in words, such as "8 tanh units and a linear term; 61 weights in f64". */
ODL_API void odl_model_describe_form(const odl_model_info *model, char *text, size_t size);

/* `column` counts the states, then the inputs. */
ODL_API odl_column_info odl_model_column(const odl_model *model, size_t column);

ODL_API void odl_model_free(odl_model *model);

#endif
