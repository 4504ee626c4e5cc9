/* Decides which of a file's columns is what. */
#ifndef ODL_DATA_ROLES_H
#define ODL_DATA_ROLES_H

#include "data/sheet.h"

/* Each is the index of a column, or ODL_NO_COLUMN. */
typedef struct odl_roles {
    size_t time;
    size_t date; /* the days that go with a time column of clock times */
    size_t series;
    size_t *states;       /* [names.state_count] */
    size_t *inputs;       /* [names.input_count]; `time` for the input that is time */
    bool time_is_a_guess; /* so it has to increase */
    odl_columns names;
    odl_unused_column *unused; /* [unused_count] */
    size_t unused_count;
} odl_roles;

/* Among the inputs that are asked for: time, whatever its column turns out to be. */
#define ODL_WHICHEVER_IS_TIME ""

/* `asked` and `model` are the `columns` and `model` of odl_table_options. */
odl_status odl_roles_assign(const odl_sheet *sheet, const odl_columns *asked,
                            const odl_columns *model, odl_arena *arena, odl_roles *roles,
                            odl_error *error);

/* For a sheet that `roles` time by dt: whether a column that they leave out surely holds times. If
 * so, `timed` gets the roles that go by that column. */
bool odl_roles_find_rival(const odl_sheet *sheet, const odl_roles *roles, const odl_columns *asked,
                          const odl_columns *model, odl_arena *arena, odl_roles *timed);

#endif
