/* The scalar operations of an expression graph, and their derivatives: the one table from which the
 * interpreter and every printer follow.
 *
 * A row is X(NAME, name in files, operands, value r, dr/da, dr/db), in the operands a and b. Where
 * a derivative is infinite or undefined but the value is not, as for sqrt(0), the row gives 0: a
 * tank may start empty, and its sensitivities must stay finite. min and max pass a NaN on. */
#ifndef ODL_EXPR_RULES_H
#define ODL_EXPR_RULES_H

/* clang-format off */
#define ODL_RULES(X)                                                                               \
    X(ADD,           "add",           2, a + b,                  1,                    1)          \
    X(SUBTRACT,      "subtract",      2, a - b,                  1,                    -1)         \
    X(MULTIPLY,      "multiply",      2, a * b,                  b,                    a)          \
    X(DIVIDE,        "divide",        2, a / b,                  1 / b,                -r / b)     \
    X(POWER,         "power",         2, pow(a, b),              a != 0 ? b * r / a : b == 1,      \
                                                                 a > 0 ? r * log(a) : 0)           \
    X(MIN,           "min",           2, a <= b || a != a ? a : b, a <= b,             a > b)      \
    X(MAX,           "max",           2, a >= b || a != a ? a : b, a >= b,             a < b)      \
    X(LESS,          "less",          2, a < b,                  0,                    0)          \
    X(LESS_OR_EQUAL, "less_or_equal", 2, a <= b,                 0,                    0)          \
    X(EQUAL,         "equal",         2, a == b,                 0,                    0)          \
    X(NEGATE,        "negate",        1, -a,                     -1,                   0)          \
    X(SQUARE,        "square",        1, a * a,                  2 * a,                0)          \
    X(CUBE,          "cube",          1, a * a * a,              3 * a * a,            0)          \
    X(SQRT,          "sqrt",          1, sqrt(a),                a > 0 ? 0.5 / r : 0,  0)          \
    X(ABS,           "abs",           1, fabs(a),                (a > 0) - (a < 0),    0)          \
    X(EXP,           "exp",           1, exp(a),                 r,                    0)          \
    X(LOG,           "log",           1, log(a),                 1 / a,                0)          \
    X(SIN,           "sin",           1, sin(a),                 cos(a),               0)          \
    X(COS,           "cos",           1, cos(a),                 -sin(a),              0)          \
    X(TAN,           "tan",           1, tan(a),                 1 + r * r,            0)          \
    X(TANH,          "tanh",          1, tanh(a),                1 - r * r,            0)          \
    X(ERF,           "erf",           1, erf(a),   1.1283791670955126 * exp(-a * a),   0)
/* clang-format on */

#endif
