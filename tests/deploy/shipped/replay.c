/* Plays the commands of vectors.txt from its input, and prints the level after each. */
#include "heatsoak_shipped.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    heatsoak_shipped mode = heatsoak_shipped_start(NULL, NULL, NULL, 6, 1);
    char line[200];
    while (argc > 1 && fgets(line, sizeof line, stdin)) {
        char *rest = strchr(line, '|') + 1, *chip = strchr(rest, '|');
        double seconds, fps, frame_ms, gpu_ms, headroom, at_ms;
        int level = mode.level;
        line[strcspn(line, "\n")] = 0;
        if (strncmp(line, "start", 5) == 0) {
            *chip = 0;
            mode = heatsoak_shipped_start(argv[1], rest, chip + 1, 6, 1);
        } else if (sscanf(rest, "%lf|%lf|%lf|%lf|%lf", &seconds, &fps, &frame_ms, &gpu_ms, &headroom) == 1) {
            heatsoak_shipped_frame(&mode, level, 60, seconds, 0);
        } else {
            for (at_ms = 0; at_ms < 1000 * seconds; at_ms += frame_ms) {
                heatsoak_shipped_headroom(&mode, headroom);
                heatsoak_shipped_frame(&mode, *line == 's' ? level : mode.level, fps, frame_ms, gpu_ms);
            }
        }
        printf("%d\n", mode.level);
    }
    return 0;
}
