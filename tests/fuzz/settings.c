/* Files that people type. */
#include <math.h>

#include "data/formats/weights.h"
#include "fuzz/targets.h"
#include "machine/config/machine_file.h"
#include "machine/config/salvage.h"
#include "vision/dose/product.h"

static ws_status read_machine(fuzz_input input, ws_error *err)
{
    ws_guard_settings wiring;
    ws_salvage_wiring(input.path, &wiring, NULL);
    REQUIRE(wiring.tool_count <= WS_MAX_TOOLS);
    ws_machine_file *file = NULL;
    WS_TRY(ws_machine_file_read(input.path, &file, err));
    const ws_machine *machine = &file->machine;
    REQUIRE(machine->camera_count > 0 && machine->camera_count <= WS_MAX_CAMERAS);
    REQUIRE(machine->tool_count > 0 && machine->tool_count <= WS_MAX_TOOLS);
    REQUIRE(machine->margin_mm >= 0 && machine->row_count <= WS_MAX_ROWS);
    for (const ws_tool_settings *tool = machine->tools; tool < machine->tools + machine->tool_count; tool++)
        REQUIRE(isfinite(tool->x_mm + tool->y_mm) && tool->width_mm > 0);
    ws_machine_file_free(file);
    return WS_OK;
}

static ws_status read_product(fuzz_input input, ws_error *err)
{
    ws_product *product = NULL;
    WS_TRY(ws_product_load(input.path, &product, err));
    for (const ws_dose_rule *rule = product->rules; rule; rule = rule->next)
        for (int power = -3; power <= 5; power++) {
            const double grams = pow(10, power);
            const ws_dose dose = ws_dose_for(
                product, &(ws_dose_plant){true, rule->species, true, grams, grams, .area_m2 = 0.01});
            REQUIRE(dose.l_per_ha >= product->lowest_l_per_ha && dose.l_per_ha <= product->highest_l_per_ha);
        }
    ws_product_free(product);
    return WS_OK;
}

static ws_status read_camera(fuzz_input input, ws_error *err)
{
    ws_rgbd_camera camera;
    WS_TRY(ws_rgbd_camera_read(input.path, &camera, err));
    REQUIRE(camera.depth_unit_mm > 0 && camera.colour.width > 0 && camera.colour.fx > 0);
    return WS_OK;
}

/* Accepted if it will do as any kind of table. */
static ws_status read_weights(fuzz_input input, ws_error *err)
{
    bool accepted = false;
    for (ws_weights_key key = WS_WEIGHTS_BY_IMAGE; key <= WS_WEIGHTS_WHOLE; key++) {
        ws_weights weights = {0};
        const ws_status status = ws_weights_parse(input.bytes, input.size, "weights.csv", key, &weights, err);
        for (int i = 0; status == WS_OK && i < weights.count; i++)
            REQUIRE(weights.rows[i].grams >= 0 && weights.rows[i].grams <= WS_HEAVIEST_GRAMS);
        accepted |= status == WS_OK;
        ws_weights_free(&weights);
    }
    return accepted ? WS_OK : WS_ERR_FORMAT;
}

const fuzz_target fuzz_settings[] = {{"machine", read_machine, .path = "machine.ini"},
                                     {"product", read_product, .path = "product.ini"},
                                     {"camera", read_camera, .path = "camera.json"},
                                     {"weights", .run = read_weights},
                                     {0}};
