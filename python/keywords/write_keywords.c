/* Prints the module odelock._keywords: a TypedDict for each group in the table of options. */
#include <odelock/options.h>

#include <glib.h>
#include <stdio.h>

static const char *const annotations[] = {
    [ODL_VALUE_FLAG] = "bool",
    [ODL_VALUE_SWITCH] = "bool",
    [ODL_VALUE_WHOLE] = "int",
    [ODL_VALUE_COUNT] = "int",
    [ODL_VALUE_NONNEGATIVE] = "float",
    [ODL_VALUE_POSITIVE] = "float",
    [ODL_VALUE_SECONDS] = "Duration",
    [ODL_VALUE_DURATION] = "Duration",
    [ODL_VALUE_INTERVAL] = "Duration",
    [ODL_VALUE_TIME_UNIT] = "str",
    [ODL_VALUE_TEXT] = "str",
    [ODL_VALUE_PATH] = "str | PathLike[str]",
    [ODL_VALUE_METHOD] = "str",
    [ODL_VALUE_ROWS] = "slice",
    [ODL_VALUE_NAMES] = "Sequence[str]",
    [ODL_VALUE_NUMBERS] = "float | Sequence[float]",
    [ODL_VALUE_DURATIONS] = "Duration | Sequence[Duration]",
    [ODL_VALUE_DELAYS] = "dict[str, Duration]",
    [ODL_VALUE_LAYERS] = "int | Sequence[int] | Literal['none']",
};

static void print_literal(const char *const *choices) {
    g_autofree char *joined = g_strjoinv("\", \"", (char **)choices);
    printf("Literal[\"%s\"]", joined);
}

static void print_keyword(odl_option_group group, const odl_option *option) {
    g_autofree char *keyword = g_strdelimit(g_strdup(option->name), "-", '_');
    printf("    %s: ", keyword);
    const bool is_column = group == ODL_COLUMN_OPTIONS &&
                           (option->kind == ODL_VALUE_TEXT || option->kind == ODL_VALUE_NAMES);
    if (option->choices && option->kind != ODL_VALUE_TIME_UNIT) /* which has other spellings too */
        print_literal(option->choices());
    else /* a frame's labels are of any type, and with arrays these keywords take the values */
        printf("%s", is_column ? "Any" : annotations[option->kind]);
    printf(" | None\n    \"\"\"%s\"\"\"\n", option->help);
}

int main(void) {
    printf("\"\"\"Written by the build, from the library's table of options.\"\"\"\n\n"
           "from collections.abc import Sequence\n"
           "from datetime import timedelta\n"
           "from os import PathLike\n"
           "from typing import Any, Literal, TypeAlias, TypedDict\n\n"
           "from numpy import timedelta64\n\n"
           "Duration: TypeAlias = float | str | timedelta | timedelta64\n"
           "Hold: TypeAlias = ");
    print_literal(odl_options(ODL_HOLD_OPTIONS)->choices());
    printf("\n");
    const char *const *names = odl_option_group_names();
    for (odl_option_group group = 0; names[group]; group++) {
        printf("\n\nclass %c%sOptions(TypedDict, total=False):\n", g_ascii_toupper(names[group][0]),
               names[group] + 1);
        for (const odl_option *option = odl_options(group); option->name; option++)
            print_keyword(group, option);
    }
    return fflush(stdout) != 0;
}
