#include "sim/ground.h"

static int64_t cell_at(double position_mm, float cell_mm)
{
    return (int64_t)floor(position_mm / cell_mm + 0.5);
}

void ws_grid_paint(ws_canvas *canvas, ws_grid grid, ws_cell_fn *paint, const void *context)
{
    const ws_field_view *view = &canvas->view;
    const uint64_t seed = ws_random_stream(view->seed, grid.layer).state;
    const double right_mm = view->left_mm + (double)view->mm_per_pixel * view->width;
    const double bottom_mm = view->top_mm + (double)view->mm_per_pixel * view->height;
    const int64_t first_column = cell_at(view->left_mm - grid.reach_mm, grid.cell_width_mm);
    const int64_t last_column = cell_at(right_mm + grid.reach_mm, grid.cell_width_mm);
    const int64_t last_row = cell_at(bottom_mm + grid.reach_mm, grid.cell_height_mm);
    for (int64_t row = cell_at(view->top_mm - grid.reach_mm, grid.cell_height_mm); row <= last_row; row++)
        for (int64_t column = first_column; column <= last_column; column++) {
            ws_random random = ws_cell_random(seed, column, row);
            const ws_point centre = {(float)((double)column * grid.cell_width_mm - view->left_mm),
                                     (float)((double)row * grid.cell_height_mm - view->top_mm)};
            paint(canvas, context, centre, &random);
        }
}

ws_point ws_point_near(ws_point centre, float x_mm, float y_mm, ws_random *random)
{
    centre.x += ws_random_uniform(random, -x_mm, x_mm);
    centre.y += ws_random_uniform(random, -y_mm, y_mm);
    return centre;
}
