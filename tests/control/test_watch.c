/* What the controller makes of pictures that it cannot trust. */
#include "base/num.h"
#include "control/field_rig.h"

static void a_bad_frame_holds_fire_and_says_why(void **state)
{
    (void)state;
    start(0);
    const struct {
        double gain, smear_mm;
        ws_hold reason;
    } faults[] = {{0.1, 0, WS_HOLD_DARK}, {5, 0, WS_HOLD_GLARE}, {1, 40, WS_HOLD_BLUR}};
    drive(14);
    for (int i = 0; i < WS_COUNT(faults); i++) {
        assert_working();
        r.gain = faults[i].gain;
        r.smear_mm = faults[i].smear_mm;
        drive(1);
        assert_held(faults[i].reason);
        r.gain = 1;
        r.smear_mm = 0;
        drive(2);
    }
    assert_int_equal(r.status.summary.frames_held, 3);
    assert_true(r.status.summary.missed_m2 == 0 && position_error_mm() < 3);
}

enum { TWO_METRES = 50 }; /* in frames */

static void spoilt_pictures_hold_fire_or_warn_in_fallow(void **state)
{
    static const struct {
        spoiling how;
        ws_hold reason;
        ws_warning warning;
    } kinds[] = {{VEILED, WS_HOLD_DIRTY_LENS, WS_WARNING_DIRTY_LENS},
                 {BLOTCHED, WS_HOLD_DIRTY_LENS, WS_WARNING_DIRTY_LENS},
                 {GREY, WS_HOLD_NO_COLOUR, WS_WARNING_NO_COLOUR}};
    for (int i = 0; i < 2 * WS_COUNT(kinds); i++) {
        const bool fallow = i % 2;
        stop(state);
        describe(state);
        r.machine.mode = fallow ? WS_MODE_FALLOW : WS_MODE_IN_CROP;
        start(0);
        drive(TWO_METRES / 2);
        assert_true(r.status.holds == 0 && r.status.warnings == 0);
        r.spoilt = kinds[i / 2].how;
        drive(TWO_METRES);
        assert_int_equal(r.status.holds, fallow ? 0 : 1U << kinds[i / 2].reason);
        assert_int_equal(r.status.warnings, (uint64_t)fallow << kinds[i / 2].warning);
        r.fired = 0;
        drive(15);
        assert_int_equal(r.fired != 0, fallow);
        r.spoilt = CLEAN;
        drive(TWO_METRES);
        assert_true(r.status.holds == 0 && r.status.warnings == 0);
    }
}

static void a_strange_field_holds_fire_but_an_odd_patch_does_not(void **state)
{
    for (int fallow = 0; fallow < 2; fallow++) {
        stop(state);
        describe(state);
        r.machine.mode = fallow ? WS_MODE_FALLOW : WS_MODE_IN_CROP;
        r.speed_mm_s = 2000;
        start(1);
        drive(8);
        r.spoilt = FALSE_COLOUR;
        drive(6);
        r.spoilt = CLEAN;
        drive(12);
        assert_int_equal(r.status.summary.frames_held, 0);
        assert_int_equal(r.status.warnings, UINT64_C(1) << WS_WARNING_COARSE_PICTURE);
        r.spoilt = FALSE_COLOUR;
        drive(TWO_METRES / 2);
        assert_int_equal(r.status.holds >> WS_HOLD_UNFAMILIAR & 1, !fallow);
        assert_int_equal(r.status.warnings >> WS_WARNING_UNFAMILIAR & 1, fallow);
    }
}

static void a_crop_that_is_taken_for_weeds_shows_by_its_rows(void **state)
{
    (void)state;
    start(0);
    drive(2 * TWO_METRES);
    assert_int_equal(r.status.summary.frames_held, 0);
    r.crop_as_weed = true;
    drive(TWO_METRES);
    assert_held(WS_HOLD_ROWS_TREATED);
    r.crop_as_weed = false;
    drive(2 * TWO_METRES);
    assert_int_equal(r.status.holds, 0);

    /* Plenty of crop ends the hold sooner. */
    r.crop_as_weed = true;
    drive(2 * TWO_METRES);
    assert_held(WS_HOLD_ROWS_TREATED);
    r.crop_as_weed = false;
    r.weed_as_crop = true;
    drive(3 * TWO_METRES / 4);
    assert_int_equal(r.status.holds, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {rig_test(a_bad_frame_holds_fire_and_says_why),
                                       rig_test(spoilt_pictures_hold_fire_or_warn_in_fallow),
                                       rig_test(a_strange_field_holds_fire_but_an_odd_patch_does_not),
                                       rig_test(a_crop_that_is_taken_for_weeds_shows_by_its_rows)};
    return cmocka_run_group_tests(tests, make_terrain, free_terrain);
}
