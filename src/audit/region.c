/* A stability region as polygons: sampled on a grid, walked round, and refined by bisection. */
#include "audit/stability.h"
#include "base/error.h"
#include "base/numbers.h"

/* Nodes along each side. The outermost lie beyond the window and count as outside, so that every
 * outline closes. */
enum { SIDE = 99, NODES = SIDE * SIDE, DIRECTIONS = 4, BISECTIONS = 12 };

/* The regions that have an end on the negative real axis have it before this. */
static const double FARTHEST_END = 16;

typedef struct grid {
    const odl_stability *method;
    odl_complex low, high;
    bool inside[NODES];
    bool walked[NODES][DIRECTIONS];
} grid;

/* An edge of the grid from a node inside the region to one outside. */
typedef struct crossing {
    int node, direction;
} crossing;

static int neighbour(int node, int direction) {
    static const int offsets[DIRECTIONS] = {1, SIDE, -1, -SIDE}; /* anticlockwise */
    return node + offsets[direction];
}

static bool is_border(int node) {
    const int column = node % SIDE, row = node / SIDE;
    return column == 0 || column == SIDE - 1 || row == 0 || row == SIDE - 1;
}

static odl_complex place(const grid *g, int node) {
    const int column = node % SIDE - 1, row = node / SIDE - 1;
    return (odl_complex){g->low.re + (g->high.re - g->low.re) * column / (SIDE - 3),
                         g->low.im + (g->high.im - g->low.im) * row / (SIDE - 3)};
}

static odl_complex boundary_point(const grid *g, crossing at) {
    const int beyond = neighbour(at.node, at.direction);
    odl_complex in = place(g, at.node), out = place(g, beyond);
    for (int k = 0; !is_border(beyond) && k < BISECTIONS; k++) {
        const odl_complex middle = {(in.re + out.re) / 2, (in.im + out.im) / 2};
        *(odl_stability_holds(g->method, middle) ? &in : &out) = middle;
    }
    return in;
}

/* With the region on the left. */
static crossing next_crossing(const grid *g, crossing at) {
    const int left = (at.direction + 1) % DIRECTIONS, right = (at.direction + 3) % DIRECTIONS;
    const int beside = neighbour(at.node, left), across = neighbour(beside, at.direction);
    if (!g->inside[beside])
        return (crossing){at.node, left};
    return g->inside[across] ? (crossing){across, right} : (crossing){beside, at.direction};
}

static bool is_crossing(const grid *g, crossing at) {
    return g->inside[at.node] && !g->inside[neighbour(at.node, at.direction)];
}

static odl_status trace(grid *g, odl_arena *arena, odl_spectrum *spectrum, odl_error *error) {
    for (int node = 0; node < NODES; node++)
        g->inside[node] = !is_border(node) && odl_stability_holds(g->method, place(g, node));
    size_t crossings = 0;
    for (int edge = 0; edge < NODES * DIRECTIONS; edge++)
        crossings += is_crossing(g, (crossing){edge / DIRECTIONS, edge % DIRECTIONS});
    odl_complex *points = ODL_NEW(arena, odl_complex, crossings);
    odl_outline *outlines = ODL_NEW(arena, odl_outline, crossings / DIRECTIONS);
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    spectrum->outlines = outlines;
    for (int edge = 0; edge < NODES * DIRECTIONS; edge++) {
        crossing at = {edge / DIRECTIONS, edge % DIRECTIONS};
        size_t count = 0;
        for (; is_crossing(g, at) && !g->walked[at.node][at.direction]; at = next_crossing(g, at)) {
            g->walked[at.node][at.direction] = true;
            points[count++] = boundary_point(g, at);
        }
        if (count > 0)
            outlines[spectrum->outline_count++] = (odl_outline){count, points};
        points += count;
    }
    return ODL_OK;
}

/* Roughly how far the region reaches along the negative real axis. */
static double reach_of(const odl_stability *method) {
    double reach = 1e-4;
    while (reach < FARTHEST_END && odl_stability_holds(method, (odl_complex){-reach, 0}))
        reach *= 1.1;
    return reach;
}

/* Widens the window, which is symmetric about the real axis, to hold z with a margin. */
static void include(odl_spectrum *spectrum, odl_complex z) {
    spectrum->low.re = fmin(spectrum->low.re, 1.1 * z.re);
    spectrum->high.re = fmax(spectrum->high.re, 1.1 * z.re);
    spectrum->high.im = fmax(spectrum->high.im, 1.1 * fabs(z.im));
    spectrum->low.im = -spectrum->high.im;
}

odl_status odl_stability_region(const odl_stability *method, odl_arena *arena,
                                odl_spectrum *spectrum, odl_error *error) {
    ODL_SCOPED_ARENA(scratch);
    grid *g = ODL_NEW(&scratch, grid, 1);
    if (!g)
        return ODL_OUT_OF_MEMORY(error);
    const double reach = reach_of(method);
    const bool bounded = reach < FARTHEST_END;
    include(spectrum, (odl_complex){bounded ? -reach : -4, bounded ? reach / 2 : 4});
    include(spectrum, (odl_complex){bounded ? reach / 4 : 4, 0});
    for (size_t m = 0; m < spectrum->mode_count; m++)
        include(spectrum, spectrum->modes[m].z);
    /* A bounded region gets a grid of its own size, however far off the modes are. */
    g->method = method;
    g->low = bounded ? (odl_complex){-1.5 * reach, -2 * reach} : spectrum->low;
    g->high = bounded ? (odl_complex){reach, 2 * reach} : spectrum->high;
    ODL_TRY(trace(g, arena, spectrum, error));
    for (size_t k = 0; bounded && k < spectrum->outline_count; k++)
        for (size_t p = 0; p < spectrum->outlines[k].count; p++)
            include(spectrum, spectrum->outlines[k].points[p]);
    return ODL_OK;
}
