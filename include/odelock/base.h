/* Statuses, error records and progress callbacks. */
#ifndef ODELOCK_BASE_H
#define ODELOCK_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define ODL_API extern "C" __attribute__((visibility("default")))
#else
#define ODL_API __attribute__((visibility("default")))
#endif

typedef enum odl_status {
    ODL_OK,
    ODL_ERROR_ARGUMENT,  /* an option or argument makes no sense */
    ODL_ERROR_DATA,      /* a table, series or model file is malformed or does not suit the task */
    ODL_ERROR_IO,        /* the system refused to read or write */
    ODL_ERROR_MEMORY,    /* an allocation failed */
    ODL_ERROR_LIMIT,     /* the request is past a documented limit */
    ODL_ERROR_BLOW_UP,   /* a solution grew without bound */
    ODL_ERROR_UNDERFLOW, /* an adaptive step shrank to nothing */
    ODL_ERROR_BUDGET,    /* a solve ran out of steps */
    ODL_ERROR_STIFF,     /* an explicit method is held to tiny steps by its stability */
    ODL_ERROR_NEWTON,    /* an implicit stage did not converge */
    ODL_ERROR_CALLBACK,  /* the caller's function reported a failure */
    ODL_ERROR_FIT,       /* training found no usable model */
    ODL_ERROR_LOCKED,    /* the model's results depend on the solver that it was trained with */
    ODL_CANCELLED,       /* the monitor asked to stop */
} odl_status;

typedef struct odl_error {
    odl_status status;
    char message[512]; /* one line that names the cause and, where there is one, the remedy */
} odl_error;

typedef struct odl_progress {
    const char *stage; /* a few words, such as "training" */
    size_t done;       /* units of work finished in this stage */
    size_t total;      /* 0 when unknown */
    double loss;       /* in scaled units; NaN when the stage has none */
} odl_progress;

/* Watches a long call. `report` runs on the calling thread and returns false to stop the work. It
 * is told of each advance, and in between it is told the same again about 20 times a second. */
typedef struct odl_monitor {
    bool (*report)(const odl_progress *progress, void *user);
    void *user;
} odl_monitor;

/* Lets `monitor` stop any call that this thread makes from now on, whether or not its options have
 * a monitor. Once it has asked to stop, long calls fail with ODL_CANCELLED until a monitor is set
 * anew. NULL sets none. Not for use inside a callback of the library. */
ODL_API void odl_set_thread_monitor(const odl_monitor *monitor);

/* Requests past these limits are refused at once with ODL_ERROR_LIMIT. */
enum {
    ODL_MAX_LAYERS = 64,           /* hidden layers of a network */
    ODL_MAX_PARAMETERS = 20000000, /* weights of a network */
    ODL_MAX_STATES = 4096,         /* states of a model, hidden ones included; inputs likewise */
    ODL_MAX_ROWS = 100000000,      /* rows of a data set, and output times of a run */
    ODL_MAX_STEPS = 1000000000,    /* fixed steps of one trajectory */
    ODL_MAX_THREADS = 1024,
};

/* The library's version, as "major.minor.patch". */
ODL_API const char *odl_version(void);

/* The kernels in use: "baseline", "avx2", "avx512" or "neon". They are the best that the processor
 * runs, unless the environment variable ODELOCK_ISA names a lesser set. */
ODL_API const char *odl_instruction_set(void);

#endif
