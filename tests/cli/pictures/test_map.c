/* The map command, on painted mosaics. The colour model takes them at 2 mm a pixel, in tiles of 1,536 pixels.
 * tests/oracle has other programs read its files. */
#include <string.h>

#include "base/num.h"
#include "base/path.h"
#include "geo/tiles/tile_view.h"
#include "image/codec.h"
#include "support/colour_model.h"
#include "support/mosaic.h"
#include "support/program.h"

#define MAP "weedsight map -m colour.onnx --threshold 0.9 --json "

#ifdef WS_HAVE_GDAL
enum { SEAM = 1536 };

/* 2 m by 1 m, with a weed at 0.55 m from the west, a crop plant at 1.05 m and a doubtful one at 1.55 m. */
static void write_small_field(void)
{
    WS_SCOPED(ws_image_free) ws_image field = {0};
    colour_model_write("colour.onnx");
    mosaic_begin(1000, 500, &field);
    for (mosaic_paint paint = PAINT_CROP; paint <= PAINT_DOUBTFUL; paint++)
        mosaic_paint_box(&field, (ws_pixel_box){(int[]){0, 512, 264, 764}[paint], 264, 24, 24}, paint);
    mosaic_write("field.tif", &field, 2);
    mosaic_write("plain.tif", &field, 0);
}

static void assert_plants(int weeds, int crops, int unsure)
{
    assert_int_equal(program_number("weeds"), weeds);
    assert_int_equal(program_number("crop_plants"), crops);
    assert_int_equal(program_number("unsure_plants"), unsure);
}

static void tiles_leave_no_seam_and_count_each_plant_once(void **state)
{
    (void)state;
    WS_SCOPED(ws_image_free) ws_image field = {0}, classes = {0}, whole = {0};
    colour_model_write("colour.onnx");
    mosaic_begin(1920, 1792, &field);
    /* Weeds that end before, on and after each seam, and one on all four tiles. */
    for (int i = 0; i < 16; i++) {
        mosaic_paint_box(&field, (ws_pixel_box){SEAM - 28 + 2 * i, 40 + 60 * i, 24, 24}, PAINT_WEED);
        mosaic_paint_box(&field, (ws_pixel_box){40 + 60 * i, SEAM - 28 + 2 * i, 24, 24}, PAINT_WEED);
    }
    mosaic_paint_box(&field, (ws_pixel_box){SEAM - 20, SEAM - 20, 40, 40}, PAINT_WEED);
    /* A crop plant in a ring, far larger than the margins, which each tile sees in pieces. */
    mosaic_paint_box(&field, (ws_pixel_box){1200, 1200, 600, 40}, PAINT_CROP);
    mosaic_paint_box(&field, (ws_pixel_box){1200, 1720, 600, 40}, PAINT_CROP);
    mosaic_paint_box(&field, (ws_pixel_box){1200, 1200, 40, 560}, PAINT_CROP);
    mosaic_paint_box(&field, (ws_pixel_box){1760, 1200, 40, 560}, PAINT_CROP);
    mosaic_write("field.tif", &field, 2);

    assert_int_equal(program_run(MAP "field.tif -o map --threads 3"), 0);
    assert_int_equal(program_number("tiles"), 4);
    assert_plants(33, 1, 0);
    assert_float_equal(program_number("ground_m2"), 1920 * 1792 * 4e-6, 0.02);
    mosaic_read_classes("map/classes.tif", &classes);
    /* segment takes the scale from the file too, and has its seams elsewhere. */
    assert_int_equal(
        program_run("weedsight segment field.tif -m colour.onnx --threshold 0.9 --no-overlays -o out"), 0);
    assert_ok(ws_mask_read("out/masks/field.png", &whole, &test_error));
    assert_memory_equal(classes.pixels, whole.pixels, (size_t)1920 * 1792);

    assert_int_equal(program_run(MAP "field.tif -o alone --threads 1"), 0);
    assert_int_equal(program_run("diff -r -x weeds.gpkg -x '*.dbf' map alone"), 0);
}

static void no_data_is_neither_ground_nor_a_plant_however_it_is_marked(void **state)
{
    (void)state;
    WS_SCOPED(ws_image_free) ws_image field = {0}, classes = {0};
    colour_model_write("colour.onnx");
    mosaic_begin(640, 320, &field);
    mosaic_paint_box(&field, (ws_pixel_box){100, 100, 24, 24}, PAINT_WEED);
    mosaic_paint_box(&field, (ws_pixel_box){320, 0, 320, 320}, PAINT_NO_DATA);
    mosaic_write("field.tif", &field, 2);
    static const char *const forms[] = {
        "cp",
        "gdal_translate -q -b 1 -b 2 -b 3 -mask 4 -co TILED=YES --config GDAL_TIFF_INTERNAL_MASK YES",
        "gdal_translate -q -ot UInt16 -scale 0 255 0 65535 -co BIGTIFF=YES -co INTERLEAVE=BAND",
        "gdal_translate -q -b 3 -b 2 -b 1 -b 4 -colorinterp blue,green,red,alpha",
        "gdalwarp -q -dstnodata 7 -nosrcalpha -cutline cut.csv",
        "gdalwarp -q -wo INIT_DEST=255 -nosrcalpha -cutline cut.csv"};
    write_text("cut.csv", "id,WKT\n1,\"POLYGON((500000 5000000,500000.64 5000000,500000.64 4999999,"
                          "500000 4999999,500000 5000000))\"\n");
    assert_int_equal(program_run("gdal_translate -q -b 1 -b 2 -b 3 field.tif rgb.tif"), 0);
    for (int i = 0; i < WS_COUNT(forms); i++) {
        assert_int_equal(program_run("%s %s %d.tif", forms[i], i < 4 ? "field.tif" : "rgb.tif", i), 0);
        if (program_run(MAP "%d.tif -o map", i) != 0)
            fail_msg("%s", program.err);
        assert_plants(1, 0, 0);
        assert_float_equal(program_number("ground_m2"), 0.64 * 0.64, 0.002);
        mosaic_read_classes("map/classes.tif", &classes);
        assert_memory_equal(ws_image_row(&classes, 110) + 319, ((uint8_t[]){WS_SOIL, WS_CLASS_NO_DATA}), 2);
        assert_int_equal(ws_image_row(&classes, 110)[110], WS_WEED);
    }
}

static void assert_cells(const char *options, double sprayed, double unsure)
{
    assert_int_equal(program_run(MAP "field.tif -o map --cell 10cm %s", options), 0);
    assert_float_equal(program_number("spray_m2"), 0.01 * sprayed, 0.002);
    assert_float_equal(program_number("unsure_m2"), 0.01 * unsure, 0.002);
    assert_float_equal(program_number("saving_percent"), 100 - (sprayed + unsure) / 2, 0.1);
}

static void the_rule_decides_the_cells_and_doubt_is_no_saving(void **state)
{
    (void)state;
    write_small_field();
    assert_cells("--buffer 0", 1, 1);
    assert_plants(1, 1, 1);
    assert_file_contains("map/report.html", "not sprayed and not counted as clean");
    assert_cells("--buffer 0 --unsure spray", 2, 0);
    /* The weed is about 30 mm from each side of its cell, and so about 40 mm from the corners. */
    assert_cells("--buffer 35mm", 5, 1);
    assert_cells("--buffer 0.06", 9, 1);
    /* It covers 23% of the cell. */
    assert_cells("--buffer 0.06 --min-cover 18", 9, 1);
    assert_cells("--buffer 0.06 --min-cover 28", 0, 1);
}

static void an_unknown_field_is_unsure_and_a_known_one_is_known_up_to_its_edge(void **state)
{
    (void)state;
    WS_SCOPED(ws_image_free) ws_image field = {0};
    assert_int_equal(program_run("weedsight generate --train 0 --val 1 -o set && cp set/val/images/* a.jpg"),
                     0);
    assert_ok(ws_image_read("a.jpg", 0, &field, &test_error));
    for (int y = 0; y < 480; y++)
        for (int x = 0; x < 640; x++)
            ws_image_row(&field, y)[4 * x + 3] = x + y < 700 ? 255 : 0;
    mosaic_write("known.tif", &field, 1);
    assert_int_equal(program_run("weedsight map known.tif -o map --json"), 0);
    assert_float_equal(program_number("unfamiliar_percent"), 0, 0);
    assert_true(program_number("weeds") > 0);

    for (uint8_t *pixel = field.pixels; pixel < field.pixels + 4 * 640 * 480; pixel += 4)
        pixel[0] = pixel[2] = (uint8_t)(pixel[0] / 2 + (pixel[1] < pixel[0]) * 120);
    mosaic_write("strange.tif", &field, 1);
    assert_int_equal(program_run("weedsight map strange.tif -o map --json --cell 0.5"), 0);
    assert_float_equal(program_number("unfamiliar_percent"), 100, 0);
    assert_true(program_number("weeds") == 0 && program_number("crop_plants") == 0);
    assert_true(program_number("spray_m2") == 0 && program_number("unsure_m2") > 0.1);
    assert_contains(program.err, "unfamiliar");
    assert_file_contains("map/trial.csv", "\"weed\",weed,,,");
}

static void plots_give_the_same_lines_however_they_are_saved(void **state)
{
    (void)state;
    write_small_field();
    write_text("plots.csv",
               "plot,treatment,xmin,ymin,xmax,ymax\nwest,=none,500000,4999999,500000.8,5000000\n"
               "east,hoe,500000.8,4999999,500002,5000000\naway,hoe,500010,4999999,500011,5000000\n");
    assert_int_equal(program_run(MAP "field.tif --plots plots.csv -o first"), 0);
    assert_contains(program.err, "1 of the 3 plots, such as away");
    assert_file_contains("first/plots.csv", "plot,\"treatment\",date,latitude,longitude,ground_m2,");
    assert_file_contains("first/plots.csv", "\n\"west\",\"'=none\",2026-05-17,45.15347");
    assert_file_contains("first/plots.csv", ",1,0,0,1.249,0,0\n\"east\"");
    assert_file_contains("first/plots.csv", ",0,1,1,0,0.832667,0\n\"away\"");
    assert_file_contains("first/plots.csv", ",,,,,,,,,,,,\n");
    assert_file_contains("first/trial.csv", "\"weed\",weed,0.288,1,0.80064,1.249,,,\n");

    /* A spreadsheet's corners, row by row, under a title and with merged cells. */
    write_text("corners.csv",
               "\xEF\xBB\xBFTrial 7;;;\r\nPlot ID;Corner;Easting (m);Northing (m);treatment\r\n"
               "west;1;500000;4999999;=none\r\n;2;500.000,8;4999999\r\n;3;500000;5.000.000\r\n"
               ";4;500000,8;5000000\r\n;;;\r\neast;1;500000,8;4999999;hoe\r\neast;2;500002;4999999\r\n"
               "away;1;500010;4999999;hoe\r\neast;3;500002;5000000\r\neast;4;500000,8;5000000\r\n"
               "away;2;500011;4999999\r\naway;3;500011;5000000\r\naway;4;500010;5000000\r\n");
    write_text(
        "wkt.csv",
        "WKT,name,treatment\n"
        "\"POLYGON((500000 4999999,500000.8 4999999,500000.8 5e6,500000 5e6,500000 4999999))\",west,=none\n"
        "\"POLYGON((500002 4999999,500000.8 4999999,500000.8 5e6,500002 5e6,500002 4999999))\",east,hoe\n"
        "\"POLYGON((500010 4999999,500011 4999999,500011 5e6,500010 5e6,500010 4999999))\",away,hoe\n");
    assert_int_equal(program_run("ogr2ogr -a_srs EPSG:32631 -select name,treatment p.shp.zip wkt.csv && "
                                 "ogr2ogr -t_srs EPSG:4326 p.geojson p.shp.zip && mv p.shp.zip p.zip"),
                     0);
    static const char *const forms[] = {"corners.csv", "wkt.csv", "p.zip", "p.geojson"};
    for (int i = 0; i < WS_COUNT(forms); i++) {
        assert_int_equal(program_run(MAP "field.tif --plots %s -o map", forms[i]), 0);
        assert_int_equal(
            program_run("diff first/plots.csv map/plots.csv && diff first/trial.csv map/trial.csv"), 0);
    }
}

static void a_plot_s_number_may_come_again_in_another_block(void **state)
{
    (void)state;
    write_small_field();
    write_text("plots.csv",
               "block,plot,x,y,z\n"
               "A,1,500000,4999999,7.1\nA,1,500000.8,4999999,7.2\nA,1,500000.8,5e6,7\nA,1,500000,5e6,7\n"
               "A,1,500000,4999999.5,7.3\n"
               "B,1,500000.8,4999999,7\nB,1,500002,4999999,7\nB,1,500002,5e6,7\nB,1,500000.8,5e6,7\n");
    assert_int_equal(program_run(MAP "field.tif --plots plots.csv -o map --json"), 0);
    assert_int_equal(program_number("plots"), 2);
    assert_file_contains("map/plots.csv", ",0,1,1,0,0.832667,0\n");
}

static void what_cannot_be_mapped_is_refused_with_its_cause(void **state)
{
    (void)state;
    write_small_field();
    static const struct {
        const char *make, *words, *cause;
    } refusals[] = {
        {"true", "plain.tif", "no georeference"},
        {"echo text >a.tif", "a.tif", "not a mosaic"},
        {"head -c 9999 field.tif >a.tif", "a.tif", "damaged"},
        {"gdal_translate -q field.tif b.tif && head -c 900000 b.tif >a.tif", "a.tif", "cut short near row"},
        {"gdal_translate -q -a_ullr 0 1 2 0 plain.tif a.tif", "a.tif", "no coordinate system"},
        {"gdal_translate -q -b 1 field.tif a.tif", "a.tif", "has 1 band"},
        {"gdal_translate -q -a_ullr 0 500 1000 0 field.tif a.tif", "a.tif", "limit of 100 mm"},
        {"gdal_translate -q -a_ullr 0 0.01 0.02 0 field.tif a.tif", "a.tif", "finer than the limit"},
        {"gdal_create -q -if field.tif -outsize 2000001 16 -co SPARSE_OK=YES a.tif", "a.tif",
         "2000000 a side"},
        {"gdal_create -q -bands 3 -outsize 200000 200000 -a_srs EPSG:32631 -a_ullr 5e5 400 500400 0 -co "
         "SPARSE_OK=YES "
         "-co TILED=YES -co BLOCKXSIZE=4096 -co BLOCKYSIZE=4096 a.tif",
         "a.tif --cell 10cm", "limit of 4000000"},
        {"true", "field.tif --cell 5km", "a length from"},
        {"true", "field.tif --rate 9 --product \"$MODELS/../examples/product.ini\"", "allows 1 to 4 L/ha"},
        {"printf 'plot,lat,lon\\n1,3,45\\n1,3.1,45\\n1,3,45.1' >p.csv", "field.tif --plots p.csv",
         "not swapped"},
        {"printf 'plot,lat,lon\\n1,45.15,3' >p.csv", "field.tif --plots p.csv", "plot 1 has no area"},
        {"printf 'plot,lat,lon\\n1,45d 9m,3' >p.csv", "field.tif --plots p.csv",
         "line 2: '45d 9m' is not a"}};
    for (int i = 0; i < WS_COUNT(refusals); i++) {
        assert_int_equal(program_run("%s", refusals[i].make), 0);
        assert_in_range(program_run(MAP "%s -o map", refusals[i].words), 1, 2);
        assert_contains(program.err, refusals[i].cause);
        assert_true(!file_exists("map") || count_entries("map") == 0);
    }
}

static void a_map_replaces_only_a_whole_earlier_map(void **state)
{
    (void)state;
    write_small_field();
    write_text("report.html", "mine");
    assert_int_equal(program_run(MAP "field.tif -o ."), 2);
    assert_contains(program.err, "not an earlier map's");
    assert_int_equal(program_run(MAP "field.tif -o map && cp -r map before"), 0);
    assert_int_equal(program_run("weedsight map map/classes.tif -o map"), 1);
    /* A disk that fills at any point leaves the earlier map. */
    for (int blocks = 1; blocks < 200; blocks *= 5) {
        assert_int_equal(program_run("ulimit -f %d; " MAP "field.tif --rate 200 -o map", blocks), 1);
        assert_contains(program.err, "cannot write");
        assert_int_equal(program_run("diff -r map before"), 0);
    }
    write_text("map/plots.csv", "plot,xmin,ymin,xmax,ymax\n1,500000,4999999,500001,5000000\n");
    assert_int_equal(program_run(MAP "field.tif --plots map/plots.csv -o map"), 2);
    assert_contains(program.err, "would replace this input");
    write_text("map/TASKDATA/TLG00001.BIN", "a terminal's log");
    assert_int_equal(program_run(MAP "field.tif -o map"), 2);
    assert_true(file_exists("map/TASKDATA/TASKDATA.XML"));
}

static void coarse_pixels_are_told_with_the_size_that_shows(void **state)
{
    (void)state;
    WS_SCOPED(ws_image_free) ws_image field = {0};
    colour_model_write("colour.onnx");
    mosaic_begin(200, 100, &field);
    mosaic_paint_box(&field, (ws_pixel_box){50, 50, 8, 8}, PAINT_WEED);
    mosaic_write("field.tif", &field, 10);
    assert_int_equal(program_run(MAP "field.tif -o map"), 0);
    assert_plants(1, 0, 0);
    assert_contains(program.err, "only weeds from about 6.0 cm across");
    assert_file_contains("map/report.html", "only weeds from about 6.0 cm across");
}
#else
static void the_field_build_says_that_it_reads_no_mosaics(void **state)
{
    (void)state;
    colour_model_write("colour.onnx");
    write_text("field.tif", "");
    assert_int_equal(program_run(MAP "field.tif -o map"), 1);
    assert_contains(program.err, "use the full build");
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
#ifdef WS_HAVE_GDAL
        scratch_test(tiles_leave_no_seam_and_count_each_plant_once),
        scratch_test(no_data_is_neither_ground_nor_a_plant_however_it_is_marked),
        scratch_test(the_rule_decides_the_cells_and_doubt_is_no_saving),
        scratch_test(an_unknown_field_is_unsure_and_a_known_one_is_known_up_to_its_edge),
        scratch_test(plots_give_the_same_lines_however_they_are_saved),
        scratch_test(a_plot_s_number_may_come_again_in_another_block),
        scratch_test(what_cannot_be_mapped_is_refused_with_its_cause),
        scratch_test(a_map_replaces_only_a_whole_earlier_map),
        scratch_test(coarse_pixels_are_told_with_the_size_that_shows),
#else
        scratch_test(the_field_build_says_that_it_reads_no_mosaics),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
