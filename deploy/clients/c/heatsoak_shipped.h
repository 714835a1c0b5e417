/* heatsoak's shipped mode: chooses the quality level where no agent answers. C99 or C++11; Apache-2.0.
 *
 * It starts from the table of `heatsoak profile export -o tiers.csv`, then follows the frames and Android's headroom.
 * It needs no other file, and uses no thread, socket, clock or heap. Call it from one thread.
 * ShippedMode.cs is the same in C#, and tests/deploy/shipped/vectors.txt holds the two together.
 */
#ifndef HEATSOAK_SHIPPED_H
#define HEATSOAK_SHIPPED_H

#include <string.h>

enum { HEATSOAK_SHIPPED_LEVELS = 64, HEATSOAK_SHIPPED_VERSION = 1 };

/* `level` is the one to play, and `in_table` says whether the table had one for this phone. The rest is private. */
typedef struct heatsoak_shipped {
    int level, in_table;
    int levels, steady, limits, frames, moved, tried, undo_level;
    double limit[HEATSOAK_SHIPPED_LEVELS];
    double span_ms, longest_ms, gpu_ms;
    double held_s, patience, headroom, slow_headroom, headroom_age_s;
    double last_share, short_s, little_short_s, undo_held_s, futile_share, cpu_share;
} heatsoak_shipped;

/* The start of a cell of a CSV line, or the line's end. */
static inline const char *heatsoak_cell(const char *at, int column) {
    int quoted = 0;
    for (; column > 0 && *at && *at != '\n'; at++) {
        quoted ^= *at == '"';
        column -= *at == ',' && !quoted;
    }
    return at;
}

static inline int heatsoak_cell_is(const char *at, const char *text) {
    int quoted = *at == '"';
    if (!text) return 0;
    for (at += quoted; *text; text++) {
        if (*at++ != *text || (*text == '"' && *at++ != '"')) return 0;
    }
    return at[quoted && *at == '"'] == ',' && quoted == (*at == '"');
}

/* -1 if there is none. strtod would follow the app's locale. */
static inline double heatsoak_cell_number(const char *at) {
    double digits = 0, scale = 0;
    at += *at == '"';
    if (*at < '0' || *at > '9') return -1;
    for (; (*at >= '0' && *at <= '9') || *at == '.'; at++) {
        if (*at == '.') scale = 1;
        else digits = digits * 10 + (*at - '0'), scale *= 10;
    }
    if (!strchr(",\" \r\n", *at)) return -1; /* the end of the text matches too */
    return scale > 0 ? digits / scale : digits;
}

/* Whether the columns are where they were exported. */
static inline int heatsoak_is_table(const char *table) {
    static const char *const names[] = {"chip", "scene", "levels", "level", "start_level", "level_headroom"};
    int n;
    for (n = 0; table && n < 6; n++) {
        if (!heatsoak_cell_is(heatsoak_cell(table, n + 1), names[n])) return 0;
    }
    return table != NULL;
}

/* `model` is Build.MODEL and `chip` Build.SOC_MODEL; any text may be NULL. Without a row it starts at `fallback`. */
static inline heatsoak_shipped heatsoak_shipped_start(const char *table, const char *model, const char *chip,
                                                      int levels, int fallback) {
    heatsoak_shipped mode;
    const char *line, *at;
    memset(&mode, 0, sizeof mode);
    mode.levels = levels;
    mode.level = mode.steady = fallback >= levels ? levels - 1 : fallback;
    if (mode.level < 0) mode.level = 0;
    mode.patience = mode.last_share = 1;
    mode.headroom_age_s = 1e9;
    /* Models come before chips, and the heaviest scene is first. Another app's rows differ in `levels`. */
    for (at = heatsoak_is_table(table) ? strchr(table, '\n') : NULL; at; at = strchr(line, '\n')) {
        double steady, start;
        int mine;
        line = at + 1;
        steady = heatsoak_cell_number(heatsoak_cell(line, 4));
        start = heatsoak_cell_number(heatsoak_cell(line, 5));
        if (heatsoak_cell_is(line, "")) mine = chip && *chip && heatsoak_cell_is(heatsoak_cell(line, 1), chip);
        else mine = heatsoak_cell_is(line, model);
        if (!mine || heatsoak_cell_number(heatsoak_cell(line, 3)) != levels) continue;
        if (heatsoak_cell_number(heatsoak_cell(line, 16)) != HEATSOAK_SHIPPED_VERSION) break;
        if (heatsoak_cell_is(heatsoak_cell(line, 5), "") && !heatsoak_cell_is(line, "")) {
            model = NULL; /* its heaviest scene has no known level, so its chip stands in */
            continue;
        }
        if (start < 0 || start >= levels || steady >= levels) break;
        mode.in_table = 1;
        mode.level = (int)start;
        mode.steady = (int)steady;
        for (at = heatsoak_cell(line, 6); mode.limits < HEATSOAK_SHIPPED_LEVELS && heatsoak_cell_number(at) >= 0;) {
            mode.limit[mode.limits++] = heatsoak_cell_number(at);
            at += strspn(at, "\"0123456789.");
            at += *at == ' ';
        }
        break;
    }
    return mode;
}

/* Optional: getThermalHeadroom(0), at least every 10 s. NaN, and a leap that no skin makes, are passed over. */
static inline void heatsoak_shipped_headroom(heatsoak_shipped *mode, double headroom) {
    int fresh = mode->headroom_age_s < 30;
    if (!(headroom > 0 && headroom < 3) || (fresh && headroom > mode->headroom + 0.3)) return;
    if (!fresh) mode->slow_headroom = headroom;
    mode->headroom = headroom;
    mode->headroom_age_s = 0;
}

static inline void heatsoak_shipped_move(heatsoak_shipped *mode, int by) {
    /* A step up that did not last makes the next one wait longer. */
    if (by < 0 && mode->moved > 0 && mode->held_s < 150 && mode->patience < 4) mode->patience *= 2;
    mode->level = mode->level + by < 0 ? 0 : mode->level + by;
    mode->moved = by;
    mode->held_s = 0;
}

static inline void heatsoak_shipped_rescue(heatsoak_shipped *mode, double share, double busy, int warned) {
    int level = mode->level, deep = share < 0.8;
    int futile = share > 0.9 * mode->futile_share && share < 1.03 * mode->futile_share;
    /* The table is of the heaviest scene, so a cool GPU is not what loses this much. */
    int cool = deep && warned && mode->headroom < mode->limit[level] - 0.03;
    int cpu_scene = (cool || share < 1.05 * mode->cpu_share) && mode->short_s < 60;
    /* A new loss soon after a fall shows a governor that is still cutting. */
    int again = mode->short_s < 1.5 && mode->moved < 0 && mode->held_s < 12;
    if (level == 0) return;
    if (busy > 0 ? busy < 0.96 : futile || cpu_scene) {
        /* The CPU sets the rate. Heat caps it too, little by little, and then only a cooler level helps. */
        int lasts = (mode->short_s >= 60 || mode->little_short_s >= 5) && mode->held_s >= 10;
        if (lasts && level >= mode->steady - 2) heatsoak_shipped_move(mode, -1);
        return;
    }
    mode->tried = busy == 0;
    mode->undo_level = level;
    mode->undo_held_s = mode->held_s;
    if (warned && (busy > 0 || !deep) && mode->headroom < mode->limit[level]) {
        /* This unit slows sooner than the table says. One heavy scene must not prove too much. */
        double least = mode->limit[level] - 0.03;
        mode->limit[level] = mode->headroom > least ? mode->headroom : least;
    }
    heatsoak_shipped_move(mode, share < 0.7 || again ? -2 : -1);
}

/* `share` of the target frame rate was reached, with the GPU `busy` for that share of the time; 0 is not known. */
static inline void heatsoak_shipped_judge(heatsoak_shipped *mode, double span_s, double share, double busy) {
    int level = mode->level, warned = mode->limits == mode->levels && mode->headroom_age_s < 30;
    double gain = share - mode->last_share, warming;
    int unmoved = mode->tried && gain > -0.02 && gain < 0.02, recovering = mode->held_s > 0 && gain > 0.02;
    mode->tried = 0;
    mode->last_share = share;
    mode->held_s += span_s;
    mode->headroom_age_s += span_s;
    mode->short_s = share < 0.95 ? mode->short_s + span_s : 0;
    mode->little_short_s = share < 0.95 && share >= 0.8 ? mode->little_short_s + span_s : 0;
    if (share >= 0.95) mode->futile_share = 0;
    mode->slow_headroom += (mode->headroom - mode->slow_headroom) / 20;
    warming = mode->headroom > mode->slow_headroom ? mode->headroom - mode->slow_headroom : 0; /* in about 20 s */
    if (share < 0.95 && unmoved) {
        /* The lighter level won nothing back. A deep and sudden loss is then a scene that is heavy on the CPU. */
        mode->futile_share = share;
        if (share >= 0.8) return;
        mode->cpu_share = share;
        mode->level = mode->undo_level;
        mode->held_s = mode->undo_held_s;
    } else if (share < 0.95) {
        if (!recovering) heatsoak_shipped_rescue(mode, share, busy, warned);
    } else if (warned && level > 0 && warming > 0.001 && mode->headroom + warming >= mode->limit[level] - 0.005) {
        if (mode->held_s >= 30) heatsoak_shipped_move(mode, -1);
    } else if (level + 1 < mode->levels && busy < 0.9) {
        int has_room = !warned || mode->headroom + 10 * warming < mode->limit[level + 1] - 0.03;
        double wait_s = level < mode->steady ? 150 : warned ? 300 : 450;
        if (has_room && mode->held_s >= wait_s * mode->patience) heatsoak_shipped_move(mode, 1);
    }
}

/* Once for each frame of play, and not in menus or while loading. Returns the level to play.
 * `level` and `target_fps` are those of this frame. `gpu_ms` is the GPU's time for it, or 0 if that is not known. */
static inline int heatsoak_shipped_frame(heatsoak_shipped *mode, int level, double target_fps, double frame_ms,
                                         double gpu_ms) {
    if (level != mode->level || !(target_fps > 0 && frame_ms >= 0.01 && frame_ms < 500)) return mode->level;
    mode->frames++;
    mode->span_ms += frame_ms;
    if (gpu_ms > 0 && gpu_ms < 500) mode->gpu_ms += gpu_ms;
    if (frame_ms > mode->longest_ms) mode->longest_ms = frame_ms;
    if (mode->span_ms >= 990) {
        double steady_ms = mode->span_ms - mode->longest_ms; /* one hitch is no reason to change */
        double share = 1000 * (mode->frames - 1) / steady_ms / target_fps;
        double busy = mode->gpu_ms / mode->frames / (steady_ms / (mode->frames - 1));
        heatsoak_shipped_judge(mode, mode->span_ms / 1000, share, busy);
        mode->frames = 0;
        mode->span_ms = mode->longest_ms = mode->gpu_ms = 0;
    }
    return mode->level;
}

#endif /* HEATSOAK_SHIPPED_H */
