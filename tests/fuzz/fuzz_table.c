/* libFuzzer target: any bytes are a table that can be written, or are refused in one clean line.
 * The first byte chooses the options. */
#include <odelock/odelock.h>

#include <glib.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size);

static odl_table_options options_from(unsigned bits) {
    static const char *const states[] = {"x"}, *const inputs[] = {"t"};
    static const odl_columns model = {.time = "t",
                                      .series = "id",
                                      .states = states,
                                      .state_count = 1,
                                      .inputs = inputs,
                                      .input_count = 1,
                                      .dt = 0.5};
    odl_table_options options = odl_table_options_defaults();
    options.columns.dt = bits & 1 ? 0.25 : 0;
    options.columns.series = bits & 2 ? "1" : NULL;
    options.model = bits & 4 ? &model : NULL;
    options.state_rows = bits & 8 ? 2 : SIZE_MAX;
    options.first_row = bits & 16 ? 1 : 0;
    options.end_row = bits & 32 ? 4 : SIZE_MAX;
    options.date_order = bits & 64 ? "mdy" : NULL;
    options.decimal = bits & 128 ? "," : NULL;
    return options;
}

static void check_printable(const char *text) {
    for (; *text; text++)
        if (g_ascii_iscntrl(*text))
            abort();
}

static void write_back(const odl_table *table) {
    const odl_data_info info = odl_data_describe(odl_table_data(table));
    g_autofree double *states = g_new0(double, (info.rows * info.columns.state_count));
    for (size_t s = 0; s < info.columns.state_count; s++)
        check_printable(info.columns.states[s]);
    if (odl_table_write(table, states, "/dev/null", NULL) != ODL_OK)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size) {
    if (size == 0)
        return 0;
    FILE *file = tmpfile();
    if (!file || fwrite(input + 1, 1, size - 1, file) != size - 1 || fflush(file) != 0)
        abort();
    g_autofree char *name = g_strdup_printf("/dev/fd/%d", fileno(file));
    const char *path = name;
    const odl_table_options options = options_from(input[0]);
    odl_table *table = NULL;
    odl_error error;
    if (odl_table_read(&path, 1, &options, &table, &error) == ODL_OK)
        write_back(table);
    else
        check_printable(error.message);
    odl_table_free(table);
    (void)fclose(file);
    return 0;
}
