/* Slip is far larger than what a delay does, but it has wavelengths of its own. So the fit is made wavelength
 * by wavelength, and each counts by how little is left unexplained around it. */
#include "control/odometry/delay_fit.h"

#include <math.h>

#include "base/num.h"

enum { SHORTEST_WAVE = 6, MOST_WAVES = WS_DELAY_MOST_VALUES / SHORTEST_WAVE + 1, ROUNDS = 4 };

/* Jitter alone also makes the speed vary. A wave counts if its surge is this many times what is left over.
 * That can be little by chance, so the surge must also be this share of the speed. */
static const double least_surge = 8, least_share = 0.01;

typedef struct harmonic {
    double cosine, sine;
} harmonic;

double ws_detrend(double *values, const double *weights, int count)
{
    const double middle = (count - 1) / 2.0;
    double total = 0, sum = 0, moment = 0, spread = 0;
    for (int i = 0; i < count; i++) {
        const double weight = weights ? weights[i] : 1;
        total += weight;
        sum += weight * values[i];
        moment += weight * (i - middle) * values[i];
        spread += weight * (i - middle) * (i - middle);
    }
    for (int i = 0; i < count; i++)
        values[i] -= sum / total + (i - middle) * moment / spread;
    return moment / spread;
}

/* waves[k] has k cycles over the values. */
static void find_waves(double *values, const double *window, int count, harmonic *waves, int wave_count)
{
    ws_detrend(values, window, count);
    for (int k = 1; k < wave_count; k++) {
        const harmonic step = {cos(2 * M_PI * k / count), sin(2 * M_PI * k / count)};
        harmonic sum = {0};
        for (int i = 0; i < count; i++)
            sum = (harmonic){sum.cosine * step.cosine - sum.sine * step.sine + window[i] * values[i],
                             sum.cosine * step.sine + sum.sine * step.cosine};
        waves[k] = sum;
    }
}

static double dot(harmonic a, harmonic b)
{
    return a.cosine * b.cosine + a.sine * b.sine;
}

/* Slip adds up over distance, so the neighbours are scaled as for a random walk. */
static double noise_around(const harmonic *leads, const harmonic *speeds, int k, double delay_s)
{
    double sum = 1e-6;
    const int first = ws_max(k - 1, 1);
    for (int j = first; j <= k + 2; j++) {
        const harmonic left = {leads[j].cosine - delay_s * speeds[j].cosine,
                               leads[j].sine - delay_s * speeds[j].sine};
        sum += dot(left, left) * j * j / (k * k);
    }
    return sum / (k + 2 - first);
}

ws_delay ws_delay_fit(double *leads_mm, double *speeds_mm_s, int count, double spacing_mm)
{
    double window[WS_DELAY_MOST_VALUES], mean_mm_s = 0;
    for (int i = 0; i < count; i++) {
        window[i] = 1 - cos(2 * M_PI * (i + 0.5) / count);
        mean_mm_s += speeds_mm_s[i] / count;
    }
    harmonic leads[MOST_WAVES] = {0}, speeds[MOST_WAVES] = {0};
    const int wave_count = count / SHORTEST_WAVE + 1;
    find_waves(leads_mm, window, count, leads, wave_count);
    find_waves(speeds_mm_s, window, count, speeds, wave_count);
    ws_delay delay = {0, INFINITY};
    for (int round = 0; round < ROUNDS; round++) {
        double weight = 0, weighted_s = 0;
        for (int k = 1; k + 2 < wave_count; k++) {
            const double noise = noise_around(leads, speeds, k, delay.seconds);
            const double least = least_surge * 2 * M_PI * k * mean_mm_s / (count * spacing_mm);
            const double surge = sqrt(dot(speeds[k], speeds[k]));
            /* The first round has no delay yet, so all of it is still left over. */
            if (2 * surge / count < least_share * mean_mm_s || (round > 0 && surge < least * sqrt(noise)))
                continue;
            weight += surge * surge / noise;
            weighted_s += dot(speeds[k], leads[k]) / noise;
        }
        if (!(weight > 0))
            return (ws_delay){0, INFINITY};
        delay = (ws_delay){weighted_s / weight, 1 / sqrt(weight)};
    }
    return delay;
}
