#include "data/number.h"

#include "data/text.h"

#include <glib.h>
#include <string.h>

typedef struct scanner {
    const char *from;
    char *to;
} scanner;

static bool skip(scanner *scan, const char *word) {
    if (*scan->from != *word || !g_str_has_prefix(scan->from, word))
        return false;
    scan->from += strlen(word);
    return true;
}

static void copy_sign(scanner *scan) {
    if (skip(scan, "-") || skip(scan, "\u2212"))
        *scan->to++ = '-';
    else
        (void)skip(scan, "+");
}

static size_t copy_digits(scanner *scan) {
    size_t count = 0;
    for (; *scan->from >= '0' && *scan->from <= '9'; count++)
        *scan->to++ = *scan->from++;
    return count;
}

/* Copies the groups of three digits that follow a number's first digits. */
static bool copy_thousands(scanner *scan, char decimal, odl_number *number) {
    const char *const marks[] = {decimal == '.' ? "," : ".", "'", "\u2019", "\u00A0", "\u202F"};
    for (size_t m = 0; m < G_N_ELEMENTS(marks); m++) {
        if (!skip(scan, marks[m]))
            continue;
        number->grouped = m == 0;
        while (copy_digits(scan) == 3)
            if (!skip(scan, marks[m]))
                return true;
        return false;
    }
    return true;
}

bool odl_number_scan(const char *cell, char decimal, odl_number *number) {
    if (strlen(cell) >= sizeof number->text)
        return false;
    number->grouped = false;
    number->whole = true;
    scanner scan = {cell, number->text};
    copy_sign(&scan);
    const bool leading_zero = *scan.from == '0';
    size_t digits = copy_digits(&scan);
    if (*scan.from != decimal && digits >= 1 && digits <= 3 && !leading_zero &&
        !copy_thousands(&scan, decimal, number))
        return false;
    if (*scan.from == decimal) {
        scan.from++;
        *scan.to++ = '.';
        const size_t fraction = copy_digits(&scan);
        if (decimal == ',' && (fraction == 0 || digits == 0))
            return false;
        digits += fraction;
        number->whole = false;
    }
    /* Fortran writes the exponent of a double after a D, and always gives it a sign. */
    const bool is_e = *scan.from == 'e' || *scan.from == 'E',
               is_d = *scan.from == 'd' || *scan.from == 'D';
    if (is_e || (is_d && (scan.from[1] == '+' || scan.from[1] == '-'))) {
        *scan.to++ = is_e ? *scan.from : 'e';
        scan.from++;
        if (*scan.from == '+')
            *scan.to++ = *scan.from++;
        else
            copy_sign(&scan);
        if (copy_digits(&scan) == 0)
            return false;
        number->whole = false;
    }
    *scan.to = '\0';
    return digits > 0 && *scan.from == '\0';
}

bool odl_is_number(const char *cell) {
    odl_number number;
    return odl_number_scan(cell, '.', &number) || odl_number_scan(cell, ',', &number);
}

bool odl_resembles_number(const char *cell) {
    static const char *const infinities[] = {"inf", "infinity", NULL};
    const char *body = cell + strspn(cell, "+-.,(<>$");
    return g_ascii_isdigit(body[0]) ||
           (body[0] && (body[1] == '.' || body[1] == ',') && g_ascii_isdigit(body[2])) ||
           odl_text_is_one_of(body, infinities) || (cell[0] == '#' && g_str_has_suffix(cell, "!"));
}

bool odl_is_missing(const char *cell) {
    static const char *const words[] = {"",     "NA",   "N/A",  "#N/A",    "<NA>", "NaN",
                                        "-NaN", "null", "None", "missing", NULL};
    return !g_ascii_isdigit(*cell) && odl_text_is_one_of(cell, words);
}
