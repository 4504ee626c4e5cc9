/* Time series in memory. */
#ifndef ODELOCK_DATA_H
#define ODELOCK_DATA_H

#include <odelock/base.h>

/* How times were given. */
typedef enum odl_time_kind {
    ODL_TIME_UNKNOWN,
    ODL_TIME_NUMBERS,     /* numbers, durations, or rows at a fixed interval */
    ODL_TIME_CLOCK,       /* times of day, such as 10:15 */
    ODL_TIME_DATES,       /* with or without a time of day */
    ODL_TIME_ZONED_DATES, /* likewise, with an offset from UTC */
} odl_time_kind;

/* A year is 365.25 days, and a month is a twelfth of that. */
typedef enum odl_time_unit {
    ODL_UNIT_UNKNOWN,
    ODL_NANOSECONDS,
    ODL_MICROSECONDS,
    ODL_MILLISECONDS,
    ODL_SECONDS,
    ODL_MINUTES,
    ODL_HOURS,
    ODL_DAYS,
    ODL_WEEKS,
    ODL_MONTHS,
    ODL_YEARS,
} odl_time_unit;

/* In the order of the values, then NULL: "unknown", "numbers", ...; "unknown", "ns", ... */
ODL_API const char *const *odl_time_kind_names(void);
ODL_API const char *const *odl_time_unit_names(void);

/* The length of a unit in seconds, or 0 if it is unknown. */
ODL_API double odl_time_unit_seconds(odl_time_unit unit);

/* Takes any usual spelling, such as "h", "hr" or "Hours". */
ODL_API odl_status odl_time_unit_parse(const char *text, odl_time_unit *unit, odl_error *error);

typedef struct odl_duration {
    double value;
    odl_time_unit unit; /* unknown for a bare number */
} odl_duration;

/* Takes a finite number and perhaps a unit: "90", "24h", "1.5 min". */
ODL_API odl_status odl_duration_parse(const char *text, odl_duration *duration, odl_error *error);

/* The duration as a number of `unit`. A bare number stays as it is. Fails if the duration has a
 * unit and `unit` is unknown. */
ODL_API odl_status odl_duration_in(odl_duration duration, odl_time_unit unit, double *value,
                                   odl_error *error);

/* How a series' times were written, which need not be how they are counted: time t was written as
 * offset + scale t. All zeros stand for plain numbers. */
typedef struct odl_time_notation {
    odl_time_kind kind;
    odl_time_unit unit;   /* of what was written; seconds for dates and clock times */
    double offset, scale; /* dates count from 1970 in their own zone, clock times from midnight */
    int32_t zone;         /* of zoned dates, in seconds ahead of UTC */
} odl_time_notation;

typedef struct odl_time_text {
    char text[48];
} odl_time_text;

/* A time for a message: "2024-03-04 10:15", "10:15:30", "90 min" or "2.5". `notation` may be NULL.
 * The time includes its series' origin. */
ODL_API odl_time_text odl_time_format(const odl_time_notation *notation, double time);

/* What the columns of a data set or a model are called, and how its time is counted. */
typedef struct odl_columns {
    const char *time;   /* NULL means "t" */
    const char *series; /* NULL when there is no such column */
    const char *const *states;
    size_t state_count;
    const char *const *inputs; /* an input with the name of `time` is time itself */
    size_t input_count;
    double dt; /* the sample interval of a table that has no time column, else 0 */
    odl_time_kind time_kind;
    odl_time_unit time_unit; /* of every time and duration, `dt` and `interval` among them */
    double interval; /* the usual time between rows, or 0 if unknown; a data set measures its own */
    double ignored_interval; /* likewise in a column of times that `dt` overruled, as written */
} odl_columns;

/* `column` counts the states, and then the inputs. */
ODL_API const char *odl_column_name(const odl_columns *columns, size_t column);

/* Whether two column names match, whatever their letter case or surrounding spaces. */
ODL_API bool odl_same_name(const char *a, const char *b);

typedef struct odl_data odl_data;

/* An empty data set. The names are copied. */
ODL_API odl_status odl_data_create(const odl_columns *columns, odl_data **data, odl_error *error);
ODL_API void odl_data_free(odl_data *data);

/* Copies in one series: times [rows], states [rows][state_count], inputs [rows][input_count].
 * Rows may come in any order, and rows with equal times are replicates. Missing states are left out
 * of losses and scores; missing inputs are filled by the hold rule. `name` may be NULL. */
ODL_API odl_status odl_data_add_series(odl_data *data, const char *name, size_t rows,
                                       const double *times, const double *states,
                                       const double *inputs, odl_error *error);

/* The same for `count` series of rows [count] each, which follow one another in the three arrays.
 * Each is named by its index in the data. On a failure, those before the faulty one stay. */
ODL_API odl_status odl_data_add_many_series(odl_data *data, size_t count, const size_t *rows,
                                            const double *times, const double *states,
                                            const double *inputs, odl_error *error);

/* Counts the data's times in another unit, as a model that was trained in that one needs. If the
 * data's unit is unknown, it is only named. */
ODL_API void odl_data_convert_time(odl_data *data, odl_time_unit unit);

/* A duration in the unit of the data's times. Where those were written in one unit and are counted
 * in another, a bare number could mean either, and is refused. */
ODL_API odl_status odl_data_duration(const odl_data *data, odl_duration duration, double *value,
                                     odl_error *error);

typedef struct odl_data_info {
    odl_columns columns; /* the strings live as long as the data */
    size_t series_count;
    size_t rows;           /* of all series */
    size_t missing_states; /* cells */
    size_t missing_inputs; /* cells */
} odl_data_info;

ODL_API odl_data_info odl_data_describe(const odl_data *data);

/* One series, sorted by time. The arrays live as long as the data. */
typedef struct odl_series {
    const char *name;
    size_t rows;
    size_t first_row;       /* rows in all earlier series */
    double origin;          /* the earliest time */
    const double *times;    /* [rows], counted from `origin` */
    const double *states;   /* [rows][state_count] */
    const double *inputs;   /* [rows][input_count] */
    const size_t *given_at; /* [rows] each row's place as it was added; NULL if it came sorted */
    odl_time_notation notation;
} odl_series;

ODL_API const odl_series *odl_data_series(const odl_data *data, size_t index);

#endif
