/* Uses all that the sample does not, and prints every field of the first advice as NAME=VALUE. */
#define HEATSOAK_IMPLEMENTATION
#include "heatsoak.h"

#define NUMBER(name) printf(#name "=%f\n", (double)advice.name)
#define TEXT(name) printf(#name "=%s\n", advice.name)
#define ESTIMATE(name) printf(#name "=%f %f %f\n", advice.name.value, advice.name.low, advice.name.high)

int main(int argc, char **argv) {
    const heatsoak_level levels[] = {{30, 0}, {0, 1}, {59.5, 1}, {0, 0}};
    heatsoak_options options = {4, 60, 0, 0};
    heatsoak *client = heatsoak_start_with_levels(options, levels);
    heatsoak_advice advice;
    heatsoak_set_state(client, HEATSOAK_LOADING);
    heatsoak_set_scene(client, argv[argc - 1]);
    while (!(advice = heatsoak_get_advice(client)).fresh) poll(NULL, 0, 20);
    NUMBER(level); NUMBER(steady_level); NUMBER(load_scale); NUMBER(nx_load_scale); NUMBER(target_fps);
    NUMBER(gpu_cycles_per_frame); NUMBER(margin); NUMBER(calibrating); NUMBER(throttling); NUMBER(simulated);
    NUMBER(time_to_throttle_s); NUMBER(limit_c); NUMBER(ambient_c); NUMBER(age_s);
    TEXT(reason); TEXT(cause); TEXT(basis); TEXT(limit_source);
    ESTIMATE(forecast_30_c); ESTIMATE(forecast_60_c); ESTIMATE(forecast_300_c); ESTIMATE(sustainable_gpu_mhz);
    ESTIMATE(sustainable_power_w); ESTIMATE(sustainable_fps); ESTIMATE(sustainable_throughput);
    ESTIMATE(settles_at_fps); ESTIMATE(settles_at_throughput); ESTIMATE(settles_at_gpu_mhz);
    ESTIMATE(settles_at_cpu_mhz);
    heatsoak_stop(client);
    return 0;
}
