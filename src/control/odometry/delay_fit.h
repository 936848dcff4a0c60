/* The delay between two measurements of one travel, from how their difference follows the speed. */
#ifndef WS_CONTROL_ODOMETRY_DELAY_FIT_H
#define WS_CONTROL_ODOMETRY_DELAY_FIT_H

enum { WS_DELAY_MOST_VALUES = 128 };

typedef struct ws_delay {
    double seconds;
    double error_s; /* the standard error; infinite if the speed changed too little */
} ws_delay;

/* Fits lead = delay * speed + a straight line, to values that lie `spacing_mm` apart. Both arrays are used
 * up. */
ws_delay ws_delay_fit(double *leads_mm, double *speeds_mm_s, int count, double spacing_mm);

/* Takes the best straight line off the values, and returns its rise from one to the next. `weights` is NULL,
 * or symmetric about its middle. */
double ws_detrend(double *values, const double *weights, int count);

#endif
