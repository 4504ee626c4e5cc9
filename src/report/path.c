#include "report/path.h"

#include "base/arena.h"
#include "base/numbers.h"

#include <stdio.h>

/* Of one path, at about 7 bytes each. */
enum { MOST_MOVES = 12000 };

odl_pixel odl_frame_pixel(const odl_plot_frame *frame, double x, double y) {
    return (odl_pixel){frame->width * odl_scale_place(&frame->x, x),
                       frame->height * (1 - odl_scale_place(&frame->y, y))};
}

bool odl_frame_holds(const odl_plot_frame *frame, odl_pixel pixel) {
    return pixel.x > -0.5 && pixel.x < frame->width + 0.5 && pixel.y > -0.5 &&
           pixel.y < frame->height + 0.5;
}

static odl_pixel pixel_at(const odl_plot_frame *frame, odl_trace trace, size_t i) {
    return odl_frame_pixel(frame, trace.x[i], trace.y[i]);
}

static bool is_finite(odl_pixel pixel) {
    return isfinite(pixel.x) && isfinite(pixel.y);
}

/* A pen without a buffer only counts. */
static void step(odl_pen *pen, char command, odl_pixel to) {
    const long x = lround(ODL_PATH_UNITS * to.x), y = lround(ODL_PATH_UNITS * to.y);
    if (pen->out) {
        char text[48];
        const int size = snprintf(text, sizeof text, "%c%ld %ld", command, x - pen->x, y - pen->y);
        odl_buffer_add(pen->out, text, (size_t)size);
    }
    *pen = (odl_pen){pen->out, x, y, pen->moves + 1};
}

void odl_pen_move(odl_pen *pen, odl_pixel to) {
    step(pen, 'm', to);
}

void odl_pen_line(odl_pen *pen, odl_pixel to) {
    step(pen, 'l', to);
}

/* Cuts a segment to the side of x = limit, or of y = limit, that `sign` points to. */
static bool cut(odl_pixel ends[2], bool in_y, double limit, double sign) {
    const double depth[2] = {sign * ((in_y ? ends[0].y : ends[0].x) - limit),
                             sign * ((in_y ? ends[1].y : ends[1].x) - limit)};
    if ((depth[0] >= 0) == (depth[1] >= 0))
        return depth[0] >= 0;
    /* Measured from the end that stays, since the other may be too far away to subtract from. */
    const int kept = depth[1] >= 0;
    const odl_pixel near = ends[kept], far = ends[!kept];
    const double share = depth[kept] / (depth[kept] - depth[!kept]);
    ends[!kept] = in_y ? (odl_pixel){near.x + share * (far.x - near.x), limit}
                       : (odl_pixel){limit, near.y + share * (far.y - near.y)};
    return true;
}

/* The part inside the frame of the segment that ends at point i. Where a line begins, that is the
 * point alone, so a point between two breaks still shows. */
static bool visible_segment(const odl_plot_frame *frame, odl_trace trace, size_t i,
                            odl_pixel ends[2]) {
    ends[1] = pixel_at(frame, trace, i);
    ends[0] = i > 0 ? pixel_at(frame, trace, i - 1) : ends[1];
    if (!is_finite(ends[0]))
        ends[0] = ends[1];
    return is_finite(ends[1]) && cut(ends, false, -0.25, 1) &&
           cut(ends, false, frame->width + 0.25, -1) && cut(ends, true, -0.25, 1) &&
           cut(ends, true, frame->height + 0.25, -1) && is_finite(ends[0]) && is_finite(ends[1]);
}

/* Joins successive segments while one straight stroke passes close to all their ends. */
typedef struct sleeve {
    odl_pen pen;
    odl_pixel from, to; /* the pen's place, and the end of the stroke that it has yet to draw */
    double heading;     /* towards the first point, in radians */
    double left, right; /* the turns from it that stay close to every point */
    double length;      /* of the stroke; 0 if there is none */
} sleeve;

static void end_stroke(sleeve *line) {
    if (line->length > 0)
        odl_pen_line(&line->pen, line->to);
    line->from = line->to;
    line->length = 0;
}

static void begin_line(sleeve *line, odl_pixel at) {
    end_stroke(line);
    odl_pen_move(&line->pen, at);
    odl_pen_line(&line->pen, at);
    line->from = line->to = at;
}

/* Lengthens the stroke to `at`, unless that would turn it too far or fold it back. */
static bool lengthen(sleeve *line, odl_pixel at) {
    const double close = 0.2; /* pixels */
    const double dx = at.x - line->from.x, dy = at.y - line->from.y, length = hypot(dx, dy);
    if (line->length == 0)
        *line = (sleeve){line->pen, line->from, at, atan2(dy, dx), -M_PI, M_PI, 0};
    const double turn = remainder(atan2(dy, dx) - line->heading, 2 * M_PI);
    if (length < line->length || turn < line->left || turn > line->right)
        return false;
    const double slack = asin(fmin(1, close / length));
    line->left = fmax(line->left, turn - slack);
    line->right = fmin(line->right, turn + slack);
    line->to = at;
    line->length = length;
    return true;
}

static void extend_line(sleeve *line, odl_pixel at) {
    if (lengthen(line, at))
        return;
    end_stroke(line);
    lengthen(line, at);
}

/* The points of a line since it entered a column of pixels. */
typedef struct visit {
    odl_pixel first, top, bottom, last;
    bool top_is_later;
} visit;

static visit enter(odl_pixel at) {
    return (visit){at, at, at, at, false};
}

static void stay(visit *column, odl_pixel at) {
    if (at.y < column->top.y || at.y > column->bottom.y) {
        column->top_is_later = at.y < column->top.y;
        *(column->top_is_later ? &column->top : &column->bottom) = at;
    }
    column->last = at;
}

static void leave(const visit *column, sleeve *line) {
    const odl_pixel stops[] = {column->top_is_later ? column->bottom : column->top,
                               column->top_is_later ? column->top : column->bottom, column->last};
    odl_pixel at = column->first;
    for (size_t i = 0; i < ODL_COUNT(stops); i++)
        if (fabs(stops[i].y - at.y) > 0.5) {
            at = stops[i];
            extend_line(line, at);
        }
}

/* Returns false, and gives up, if the line takes too many moves. */
static bool follow(odl_buffer *out, const odl_plot_frame *frame, odl_trace trace) {
    sleeve line = {.pen = {.out = out}};
    visit column = enter((odl_pixel){NAN, NAN});
    for (size_t i = 0; i < trace.count && line.pen.moves <= MOST_MOVES; i++) {
        odl_pixel ends[2];
        if (!visible_segment(frame, trace, i, ends))
            continue;
        if (ends[0].x != column.last.x || ends[0].y != column.last.y) {
            leave(&column, &line);
            begin_line(&line, ends[0]);
            column = enter(ends[0]);
        }
        if (floor(ends[1].x) == floor(column.first.x)) {
            stay(&column, ends[1]);
        } else {
            leave(&column, &line);
            extend_line(&line, ends[1]);
            column = enter(ends[1]);
        }
    }
    leave(&column, &line);
    end_stroke(&line);
    return line.pen.moves <= MOST_MOVES;
}

/* Which pixels of the frame are drawn on. */
typedef struct ink {
    size_t columns, rows;
    bool *cells; /* [columns][rows] */
} ink;

static ink blank_ink(const odl_plot_frame *frame, odl_arena *arena) {
    const size_t columns = (size_t)frame->width + 1, rows = (size_t)frame->height + 1;
    return (ink){columns, rows, ODL_NEW(arena, bool, columns *rows)};
}

static size_t cell_index(double position, size_t count) {
    return (size_t)odl_clamp(position, 0, (double)count - 1);
}

static bool *cell_at(const ink *sheet, odl_pixel at) {
    return &sheet->cells[cell_index(at.x, sheet->columns) * sheet->rows +
                         cell_index(at.y, sheet->rows)];
}

static void ink_segment(const ink *sheet, const odl_pixel ends[2]) {
    const odl_pixel left = ends[ends[1].x < ends[0].x], right = ends[ends[1].x >= ends[0].x];
    const size_t last = cell_index(right.x, sheet->columns);
    const double slope = (right.y - left.y) / (right.x - left.x);
    size_t from = cell_index(left.y, sheet->rows);
    for (size_t column = cell_index(left.x, sheet->columns); column <= last; column++) {
        const double y = column == last ? right.y : left.y + slope * ((double)column + 1 - left.x);
        const size_t to = cell_index(y, sheet->rows), top = odl_min(from, to);
        memset(&sheet->cells[column * sheet->rows + top], true, odl_max(from, to) - top + 1);
        from = to;
    }
}

/* One stroke for each inked stretch of each column, across blanks of fewer than `reach` pixels. */
static void stroke_columns(odl_pen *pen, const ink *sheet, size_t reach) {
    for (size_t column = 0; column < sheet->columns; column++) {
        const bool *cells = &sheet->cells[column * sheet->rows];
        for (size_t top = 0; top < sheet->rows; top++) {
            if (!cells[top])
                continue;
            size_t bottom = top;
            for (size_t row = top; row < sheet->rows && row <= bottom + reach; row++)
                bottom = cells[row] ? row : bottom;
            odl_pen_move(pen, (odl_pixel){(double)column + 0.5, (double)top + 0.5});
            odl_pen_line(pen, (odl_pixel){(double)column + 0.5, (double)bottom + 0.5});
            top = bottom;
        }
    }
}

static void draw_ink(odl_buffer *out, const ink *sheet) {
    size_t reach = 1;
    for (; reach < sheet->rows; reach += 1 + reach / 4) {
        odl_pen trial = {0};
        stroke_columns(&trial, sheet, reach);
        if (trial.moves <= MOST_MOVES)
            break;
    }
    stroke_columns(&(odl_pen){.out = out}, sheet, reach);
}

void odl_path_line(odl_buffer *out, const odl_plot_frame *frame, odl_trace trace) {
    const size_t start = out->size;
    if (follow(out, frame, trace))
        return;
    out->size = start;
    ODL_SCOPED_ARENA(arena);
    const ink sheet = blank_ink(frame, &arena);
    out->failed |= arena.failed;
    if (arena.failed)
        return;
    odl_pixel ends[2];
    for (size_t i = 0; i < trace.count; i++)
        if (visible_segment(frame, trace, i, ends))
            ink_segment(&sheet, ends);
    draw_ink(out, &sheet);
}

void odl_path_dots(odl_buffer *out, const odl_plot_frame *frame, odl_trace trace) {
    ODL_SCOPED_ARENA(arena);
    const ink sheet = blank_ink(frame, &arena);
    out->failed |= arena.failed;
    if (arena.failed)
        return;
    const size_t start = out->size;
    odl_pen pen = {.out = out};
    for (size_t i = 0; i < trace.count; i++) {
        const odl_pixel at = pixel_at(frame, trace, i);
        if (!odl_frame_holds(frame, at) || *cell_at(&sheet, at))
            continue;
        *cell_at(&sheet, at) = true;
        if (pen.moves <= MOST_MOVES) {
            odl_pen_move(&pen, at);
            odl_pen_line(&pen, at);
        }
    }
    if (pen.moves > MOST_MOVES) {
        out->size = start;
        draw_ink(out, &sheet);
    }
}

void odl_path_polygons(odl_buffer *out, const odl_plot_frame *frame, odl_trace trace) {
    const double far = 1e5; /* pixels; well outside any frame */
    const size_t stride = odl_max(1, odl_divide_up(trace.count, MOST_MOVES));
    odl_pen pen = {.out = out};
    bool open = false;
    for (size_t i = 0; i < trace.count; i++) {
        const odl_pixel at = pixel_at(frame, trace, i);
        const bool usable = !isnan(at.x) && !isnan(at.y);
        if (usable && i % stride == 0)
            step(&pen, open ? 'l' : 'm',
                 (odl_pixel){odl_clamp(at.x, -far, far), odl_clamp(at.y, -far, far)});
        open = usable && (open || i % stride == 0);
    }
}
