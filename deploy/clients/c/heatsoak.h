/* heatsoak client for native engines. C99 or C++11; Apache-2.0.
 *
 * In one source file, define HEATSOAK_IMPLEMENTATION before including this. Link with -pthread.
 * A background thread does all the talking. Every other call only copies memory, is safe from any thread, and accepts
 * a NULL client. On Windows, or with HEATSOAK_DISABLE defined, the client behaves as if no agent were running.
 * Players' phones have no agent: heatsoak_shipped.h chooses the level there.
 */
#ifndef HEATSOAK_H
#define HEATSOAK_H

#ifdef __cplusplus
extern "C" {
#endif

typedef struct heatsoak heatsoak;

/* A zero leaves the choice to the agent. Port zero is HEATSOAK_AGENT_PORT, or else 8751. */
typedef struct heatsoak_options {
    int levels;
    double target_fps;
    double horizon_s;
    int port;
} heatsoak_options;

/* A frame rate target of zero is that of the options. `nx` is 1 for a level that runs on the neural accelerator. */
typedef struct heatsoak_level {
    double target_fps;
    int nx;
} heatsoak_level;

typedef enum heatsoak_state { HEATSOAK_PLAYING, HEATSOAK_MENU, HEATSOAK_LOADING } heatsoak_state;

/* A value with its 90% interval. */
typedef struct heatsoak_estimate {
    double value, low, high;
} heatsoak_estimate;

#define HEATSOAK_UNKNOWN_C (-273.0)

/* When `fresh` is 0 the rest is neutral: no level, load scales of 1, not throttling.
 * What is not known is -1, an empty text, or for a temperature HEATSOAK_UNKNOWN_C. */
typedef struct heatsoak_advice {
    int fresh;
    int level;
    double load_scale;
    int throttling;
    int calibrating;
    double time_to_throttle_s;
    double gpu_cycles_per_frame;
    char reason[256]; /* UTF-8 */
    int steady_level, simulated;
    double target_fps; /* that of `level` */
    double nx_load_scale, margin, limit_c, ambient_c, age_s;
    char cause[32], basis[32], limit_source[32];
    heatsoak_estimate forecast_30_c, forecast_60_c, forecast_300_c;
    heatsoak_estimate sustainable_gpu_mhz, sustainable_power_w, sustainable_fps, sustainable_throughput;
    heatsoak_estimate settles_at_fps, settles_at_throughput, settles_at_gpu_mhz, settles_at_cpu_mhz;
} heatsoak_advice;

/* NULL if there is no memory or thread for it. */
heatsoak *heatsoak_start(heatsoak_options options);
/* The same, with a description of each of `options.levels`, lightest first. It is copied. */
heatsoak *heatsoak_start_with_levels(heatsoak_options options, const heatsoak_level *levels);
/* Sends what is pending and frees the client. It waits for the agent, so it is not for the render thread. */
void heatsoak_stop(heatsoak *client);

heatsoak_advice heatsoak_get_advice(heatsoak *client);
/* The advised level, or `fallback` when the agent is absent, its advice is stale, or it has none yet. */
int heatsoak_get_level(heatsoak *client, int fallback);

/* Once for each frame presented. `generated` is 1 for one that frame generation made. */
void heatsoak_frame(heatsoak *client, double frame_ms, int generated);
void heatsoak_set_level(heatsoak *client, int level);
void heatsoak_set_throughput(heatsoak *client, double per_second);
void heatsoak_set_state(heatsoak *client, heatsoak_state state);
/* The scene being played, or while loading the one to come. */
void heatsoak_set_scene(heatsoak *client, const char *name);
void heatsoak_mark(heatsoak *client, const char *text);
/* Asks for advice that steps through the levels for a few minutes. */
void heatsoak_calibrate(heatsoak *client);

#ifdef __cplusplus
}
#endif
#endif /* HEATSOAK_H */

#if defined(HEATSOAK_IMPLEMENTATION) && !defined(HEATSOAK_IMPLEMENTED)
#define HEATSOAK_IMPLEMENTED

#define HEATSOAK_NONE {-1, -1, -1}
#define HEATSOAK_NONE_C {HEATSOAK_UNKNOWN_C, HEATSOAK_UNKNOWN_C, HEATSOAK_UNKNOWN_C}
static const heatsoak_advice heatsoak_neutral = {
    0, -1, 1.0, 0, 0, -1.0, -1.0, "", -1, 0, -1.0, 1.0, -1.0, HEATSOAK_UNKNOWN_C, HEATSOAK_UNKNOWN_C, -1.0, "", "", "",
    HEATSOAK_NONE_C, HEATSOAK_NONE_C, HEATSOAK_NONE_C,
    HEATSOAK_NONE, HEATSOAK_NONE, HEATSOAK_NONE, HEATSOAK_NONE,
    HEATSOAK_NONE, HEATSOAK_NONE, HEATSOAK_NONE, HEATSOAK_NONE};

heatsoak *heatsoak_start(heatsoak_options options) {
    return heatsoak_start_with_levels(options, (const heatsoak_level *)0);
}

int heatsoak_get_level(heatsoak *client, int fallback) {
    int level = heatsoak_get_advice(client).level;
    return level < 0 ? fallback : level;
}

#if defined(_WIN32) || defined(HEATSOAK_DISABLE)

heatsoak *heatsoak_start_with_levels(heatsoak_options options, const heatsoak_level *levels) {
    return (void)options, (void)levels, (heatsoak *)0;
}
void heatsoak_stop(heatsoak *client) { (void)client; }
heatsoak_advice heatsoak_get_advice(heatsoak *client) { return (void)client, heatsoak_neutral; }
void heatsoak_frame(heatsoak *client, double frame_ms, int generated) { (void)client, (void)frame_ms, (void)generated; }
void heatsoak_set_level(heatsoak *client, int level) { (void)client, (void)level; }
void heatsoak_set_throughput(heatsoak *client, double per_second) { (void)client, (void)per_second; }
void heatsoak_set_state(heatsoak *client, heatsoak_state state) { (void)client, (void)state; }
void heatsoak_set_scene(heatsoak *client, const char *name) { (void)client, (void)name; }
void heatsoak_mark(heatsoak *client, const char *text) { (void)client, (void)text; }
void heatsoak_calibrate(heatsoak *client) { (void)client; }

#else

#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum {
    HEATSOAK_POLL_MS = 500,
    HEATSOAK_TIMEOUT_S = 1,
    HEATSOAK_STALE_S = 5,
    HEATSOAK_MAX_FRAMES = 1000,
    HEATSOAK_MAX_MARKERS = 32,
    HEATSOAK_MARKER_BYTES = 200
};

typedef struct heatsoak_report {
    int frames, generated, markers, level, calibrate;
    double throughput;
    const char *state;
    char scene[HEATSOAK_MARKER_BYTES + 1];
    float frames_ms[HEATSOAK_MAX_FRAMES];
    double marked_s[HEATSOAK_MAX_MARKERS];
    char marker[HEATSOAK_MAX_MARKERS][HEATSOAK_MARKER_BYTES + 1];
} heatsoak_report;

/* Room for the largest report, with every byte of every marker escaped. */
typedef struct heatsoak_text {
    size_t length;
    char bytes[1 << 16];
} heatsoak_text;

struct heatsoak {
    heatsoak_options options;
    pthread_t thread;
    int stop_pipe[2];
    pthread_mutex_t lock; /* guards the next three, and is never held during I/O */
    heatsoak_report pending;
    heatsoak_advice advice;
    double stale_at_s;
    heatsoak_report sending;
    heatsoak_text query, body, message;
};

static double heatsoak_now_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

__attribute__((format(printf, 2, 3))) static void heatsoak_add(heatsoak_text *text, const char *format, ...) {
    size_t room = sizeof text->bytes - text->length;
    va_list arguments;
    int wanted;
    va_start(arguments, format);
    wanted = vsnprintf(text->bytes + text->length, room, format, arguments);
    va_end(arguments);
    if (wanted > 0) text->length += (size_t)wanted < room ? (size_t)wanted : room - 1;
}

/* printf and strtod follow the app's locale, whose decimal mark may be a comma, so numbers go without one. */
static void heatsoak_add_number(heatsoak_text *text, const char *before, double number) {
    heatsoak_add(text, "%s%.0fe-6", before, number * 1e6);
}

/* The value of a member of the JSON object at `at`, or "" if it has none. Members of inner objects do not count. */
static const char *heatsoak_field(const char *at, const char *name) {
    size_t length = strlen(name);
    int depth = 0;
    if (*at != '{') return "";
    for (; *at; at++) {
        depth += (*at == '{') - (*at == '}');
        if (depth == 0) break;
        if (*at != '"') continue;
        if (depth == 1 && strncmp(at + 1, name, length) == 0 && strncmp(at + 1 + length, "\":", 2) == 0) {
            return at + length + 3 + strspn(at + length + 3, " ");
        }
        for (at++; *at && *at != '"'; at++) at += *at == '\\' && at[1];
        if (!*at) break;
    }
    return "";
}

/* `unknown` stands for null, and for any number below it. */
static double heatsoak_number(const char *object, const char *name, double unknown) {
    const char *at = heatsoak_field(object, name);
    double number = 0, sign = *at == '-' ? -1 : 1;
    long exponent = 0;
    int fraction = 0;
    at += *at == '-';
    if (*at < '0' || *at > '9') return unknown;
    for (; (*at >= '0' && *at <= '9') || *at == '.'; at++) {
        if (*at == '.') fraction = 1;
        else number = number * 10 + (*at - '0'), exponent -= fraction;
    }
    if (*at == 'e' || *at == 'E') {
        long given = strtol(at + 1, NULL, 10);
        if (given < -300 || given > 300) return unknown;
        exponent += given;
    }
    for (; exponent > 0; exponent--) number *= 10;
    for (; exponent < 0; exponent++) number /= 10;
    return number < 1e300 && sign * number > unknown ? sign * number : unknown;
}

static heatsoak_estimate heatsoak_interval(const char *json, const char *group, const char *name, double unknown) {
    const char *at = heatsoak_field(heatsoak_field(json, group), name);
    heatsoak_estimate estimate;
    estimate.value = heatsoak_number(at, "value", unknown);
    estimate.low = heatsoak_number(at, "low", unknown);
    estimate.high = heatsoak_number(at, "high", unknown);
    return estimate;
}

/* Any app may have taken the port, and a level is likely to index an array. */
static int heatsoak_read_level(const char *budget, const char *name, int levels) {
    double level = heatsoak_number(budget, name, -1);
    return level >= 0 && level < (levels > 0 ? levels : 1000) ? (int)level : -1;
}

static double heatsoak_read_scale(const char *budget, const char *name, double least) {
    double scale = heatsoak_number(budget, name, -1);
    return scale >= least && scale <= 100 ? scale : 1;
}

static void heatsoak_read_string(const char *at, char *out, size_t size) {
    const char *end = out + size - 4;
    for (at += *at == '"' ? 1 : strlen(at); *at && *at != '"' && out < end; at++) {
        unsigned code;
        if (*at != '\\') {
            *out++ = *at;
        } else if (at[1] == 'u' && strspn(at + 2, "0123456789abcdefABCDEF") >= 4 && sscanf(at + 2, "%4x", &code) == 1) {
            at += 5;
            if (code >= 0xD800 && code < 0xE000) code = '?';
            if (code >= 0x800) *out++ = (char)(0xE0 | code >> 12), *out++ = (char)(0x80 | (code >> 6 & 0x3F));
            else if (code >= 0x80) *out++ = (char)(0xC0 | code >> 6);
            *out++ = (char)(code < 0x80 ? code : 0x80 | (code & 0x3F));
        } else if (at[1]) {
            at++;
            *out++ = strchr("bfnrt", *at) ? ' ' : *at;
        }
    }
    *out = 0;
}

/* Sends `message` and replaces it with the reply. True for a whole reply with status 200. */
static int heatsoak_exchange(int port, heatsoak_text *message) {
    struct sockaddr_in address;
    struct timeval timeout = {HEATSOAK_TIMEOUT_S, 0};
    double deadline_s = heatsoak_now_s() + HEATSOAK_TIMEOUT_S;
    size_t sent = 0;
    ssize_t count = -1;
    int connection = socket(AF_INET, SOCK_STREAM, 0);
    if (connection < 0) return 0;
    memset(&address, 0, sizeof address);
    address.sin_family = AF_INET;
    address.sin_port = htons((unsigned short)port);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    if (connect(connection, (struct sockaddr *)&address, sizeof address) == 0) {
        while (sent < message->length && heatsoak_now_s() < deadline_s) {
            count = send(connection, message->bytes + sent, message->length - sent, MSG_NOSIGNAL);
            if (count > 0) sent += (size_t)count;
            else if (errno != EINTR) break;
        }
        for (message->length = 0, count = -1; heatsoak_now_s() < deadline_s;) {
            count = recv(connection, message->bytes + message->length, sizeof message->bytes - 1 - message->length, 0);
            if (count > 0) message->length += (size_t)count;
            else if (count == 0 || errno != EINTR) break;
        }
        message->bytes[message->length] = 0;
    }
    close(connection);
    return count == 0 && message->length > 12 && strncmp(message->bytes + 8, " 200", 4) == 0;
}

/* Cut text may end in half a character, and an engine's text may not be UTF-8 at all. */
static void heatsoak_add_string(heatsoak_text *text, const unsigned char *at) {
    heatsoak_add(text, "\"");
    while (*at) {
        unsigned code = *at++;
        int more = code >= 0xF0 ? 3 : code >= 0xE0 ? 2 : code >= 0xC0 ? 1 : 0, valid = code < 0x80 || more;
        if (more) code &= 0x3Fu >> more;
        for (; more && (*at & 0xC0) == 0x80; more--) code = code << 6 | (*at++ & 0x3Fu);
        if (more || !valid || code > 0x10FFFF) code = 0xFFFD;
        if (code < 0x10000) heatsoak_add(text, "\\u%04x", code);
        else heatsoak_add(text, "\\u%04x\\u%04x", 0xD7C0 + (code >> 10), 0xDC00 + (code & 0x3FF));
    }
    heatsoak_add(text, "\"");
}

static void heatsoak_send_report(heatsoak *client) {
    heatsoak_report *report = &client->sending, *pending = &client->pending;
    heatsoak_text *body = &client->body;
    int index;
    pthread_mutex_lock(&client->lock);
    *report = *pending;
    pending->frames = pending->generated = pending->markers = pending->calibrate = 0;
    pending->throughput = -1;
    pthread_mutex_unlock(&client->lock);

    body->length = 0;
    heatsoak_add(body, "{\"calibrate\":%s,\"frames_ms\":[", report->calibrate ? "true" : "false");
    for (index = 0; index < report->frames; index++) {
        heatsoak_add_number(body, index ? "," : "", report->frames_ms[index]);
    }
    heatsoak_add(body, "],\"markers\":[");
    for (index = 0; index < report->markers; index++) {
        heatsoak_add(body, "%s{", index ? "," : "");
        heatsoak_add_number(body, "\"age_ms\":", 1000 * (heatsoak_now_s() - report->marked_s[index]));
        heatsoak_add(body, ",\"text\":");
        heatsoak_add_string(body, (const unsigned char *)report->marker[index]);
        heatsoak_add(body, "}");
    }
    heatsoak_add(body, "]");
    if (report->frames) heatsoak_add(body, ",\"rendered_frames\":%d", report->frames - report->generated);
    if (report->level >= 0) heatsoak_add(body, ",\"level\":%d", report->level);
    if (report->state) heatsoak_add(body, ",\"state\":\"%s\"", report->state);
    if (*report->scene) {
        heatsoak_add(body, ",\"scene\":");
        heatsoak_add_string(body, (const unsigned char *)report->scene);
    }
    if (report->throughput >= 0) heatsoak_add_number(body, ",\"throughput\":", report->throughput);
    heatsoak_add(body, "}");

    client->message.length = 0;
    heatsoak_add(&client->message, "POST /v1/app HTTP/1.0\r\nContent-Length: %zu\r\n\r\n%s", body->length, body->bytes);
    heatsoak_exchange(client->options.port, &client->message);
}

static void heatsoak_write_query(heatsoak_text *query, heatsoak_options options, const heatsoak_level *levels) {
    int index, nx = 0, count = levels && options.levels <= 1000 ? options.levels : 0, has_fps = count > 0;
    if (options.levels > 0) heatsoak_add(query, "&levels=%d", options.levels);
    if (options.target_fps > 0) heatsoak_add_number(query, "&target_fps=", options.target_fps);
    if (options.horizon_s > 0) heatsoak_add_number(query, "&horizon_s=", options.horizon_s);
    for (index = 0; index < count; index++) {
        has_fps = has_fps && (levels[index].target_fps > 0 || options.target_fps > 0);
        if (levels[index].nx) heatsoak_add(query, "%s%d", nx++ ? "," : "&nx_levels=", index);
    }
    for (index = 0; has_fps && index < count; index++) {
        double fps = levels[index].target_fps > 0 ? levels[index].target_fps : options.target_fps;
        heatsoak_add_number(query, index ? "," : "&level_fps=", fps);
    }
}

static heatsoak_advice heatsoak_read_advice(const char *json, int levels) {
    const char *budget = heatsoak_field(json, "budget");
    heatsoak_advice advice = heatsoak_neutral;
    advice.age_s = heatsoak_number(json, "age_s", -1);
    advice.fresh = *budget == '{' && advice.age_s >= 0;
    advice.level = heatsoak_read_level(budget, "level", levels);
    advice.steady_level = heatsoak_read_level(budget, "steady_level", levels);
    advice.load_scale = heatsoak_read_scale(budget, "load_scale", 1e-9);
    advice.nx_load_scale = heatsoak_read_scale(budget, "nx_load_scale", 0);
    advice.target_fps = heatsoak_number(budget, "target_fps", -1);
    advice.gpu_cycles_per_frame = heatsoak_number(budget, "gpu_cycles_per_frame", -1);
    advice.margin = heatsoak_number(budget, "margin", -1);
    advice.calibrating = *heatsoak_field(budget, "calibrating") == 't';
    advice.throttling = *heatsoak_field(json, "throttling") == 't';
    advice.simulated = *heatsoak_field(json, "simulated") == 't';
    advice.time_to_throttle_s = heatsoak_number(json, "time_to_throttle_s", -1);
    advice.limit_c = heatsoak_number(json, "limit_c", HEATSOAK_UNKNOWN_C);
    advice.ambient_c = heatsoak_number(json, "ambient_c", HEATSOAK_UNKNOWN_C);
    heatsoak_read_string(heatsoak_field(budget, "reason"), advice.reason, sizeof advice.reason);
    heatsoak_read_string(heatsoak_field(json, "cause"), advice.cause, sizeof advice.cause);
    heatsoak_read_string(heatsoak_field(json, "basis"), advice.basis, sizeof advice.basis);
    heatsoak_read_string(heatsoak_field(json, "limit_source"), advice.limit_source, sizeof advice.limit_source);
    advice.forecast_30_c = heatsoak_interval(json, "forecast_c", "30", HEATSOAK_UNKNOWN_C);
    advice.forecast_60_c = heatsoak_interval(json, "forecast_c", "60", HEATSOAK_UNKNOWN_C);
    advice.forecast_300_c = heatsoak_interval(json, "forecast_c", "300", HEATSOAK_UNKNOWN_C);
    advice.sustainable_gpu_mhz = heatsoak_interval(json, "sustainable", "gpu_mhz", -1);
    advice.sustainable_power_w = heatsoak_interval(json, "sustainable", "power_w", -1);
    advice.sustainable_fps = heatsoak_interval(json, "sustainable", "fps", -1);
    advice.sustainable_throughput = heatsoak_interval(json, "sustainable", "throughput", -1);
    advice.settles_at_fps = heatsoak_interval(json, "settles_at", "fps", -1);
    advice.settles_at_throughput = heatsoak_interval(json, "settles_at", "throughput", -1);
    advice.settles_at_gpu_mhz = heatsoak_interval(json, "settles_at", "gpu_mhz", -1);
    advice.settles_at_cpu_mhz = heatsoak_interval(json, "settles_at", "cpu_mhz", -1);
    return advice;
}

static void heatsoak_fetch_advice(heatsoak *client) {
    heatsoak_text *message = &client->message;
    heatsoak_advice advice;
    message->length = 0;
    heatsoak_add(message, "GET /v1/budget?%s HTTP/1.0\r\n\r\n", client->query.bytes);
    if (!heatsoak_exchange(client->options.port, message)) return;
    advice = heatsoak_read_advice(message->bytes + strcspn(message->bytes, "{"), client->options.levels);
    if (!advice.fresh) return;
    pthread_mutex_lock(&client->lock);
    client->advice = advice;
    client->stale_at_s = heatsoak_now_s() + HEATSOAK_STALE_S - advice.age_s;
    pthread_mutex_unlock(&client->lock);
}

static void *heatsoak_talk(void *argument) {
    heatsoak *client = (heatsoak *)argument;
    struct pollfd stop = {client->stop_pipe[0], POLLIN, 0};
    int stopping = 0;
    while (!stopping) {
        heatsoak_fetch_advice(client);
        stopping = poll(&stop, 1, HEATSOAK_POLL_MS) > 0;
        heatsoak_send_report(client);
    }
    return NULL;
}

static void heatsoak_free(heatsoak *client) {
    close(client->stop_pipe[0]);
    close(client->stop_pipe[1]);
    pthread_mutex_destroy(&client->lock);
    free(client);
}

heatsoak *heatsoak_start_with_levels(heatsoak_options options, const heatsoak_level *levels) {
    const char *port = getenv("HEATSOAK_AGENT_PORT");
    heatsoak *client = (heatsoak *)calloc(1, sizeof *client);
    if (!client || pipe(client->stop_pipe) != 0) return free(client), (heatsoak *)NULL;
    client->options = options;
    if (options.port <= 0) client->options.port = port && atoi(port) > 0 ? atoi(port) : 8751;
    heatsoak_write_query(&client->query, options, levels);
    client->pending.level = -1;
    client->pending.throughput = -1;
    pthread_mutex_init(&client->lock, NULL);
    if (pthread_create(&client->thread, NULL, heatsoak_talk, client) == 0) return client;
    heatsoak_free(client);
    return NULL;
}

void heatsoak_stop(heatsoak *client) {
    if (!client) return;
    while (write(client->stop_pipe[1], "", 1) < 0 && errno == EINTR) continue;
    pthread_join(client->thread, NULL);
    heatsoak_free(client);
}

heatsoak_advice heatsoak_get_advice(heatsoak *client) {
    heatsoak_advice advice = heatsoak_neutral;
    if (!client) return advice;
    pthread_mutex_lock(&client->lock);
    if (heatsoak_now_s() < client->stale_at_s) advice = client->advice;
    pthread_mutex_unlock(&client->lock);
    return advice;
}

void heatsoak_frame(heatsoak *client, double frame_ms, int generated) {
    if (!client || !(frame_ms >= 0.01 && frame_ms <= 60000)) return;
    pthread_mutex_lock(&client->lock);
    if (client->pending.frames < HEATSOAK_MAX_FRAMES) {
        client->pending.frames_ms[client->pending.frames++] = (float)frame_ms;
        client->pending.generated += generated != 0;
    }
    pthread_mutex_unlock(&client->lock);
}

void heatsoak_set_level(heatsoak *client, int level) {
    if (!client || level >= 1000) return;
    pthread_mutex_lock(&client->lock);
    client->pending.level = level;
    pthread_mutex_unlock(&client->lock);
}

void heatsoak_set_throughput(heatsoak *client, double per_second) {
    if (!client || !(per_second >= 0 && per_second < 1e18)) return;
    pthread_mutex_lock(&client->lock);
    client->pending.throughput = per_second;
    pthread_mutex_unlock(&client->lock);
}

void heatsoak_set_state(heatsoak *client, heatsoak_state state) {
    if (!client) return;
    pthread_mutex_lock(&client->lock);
    client->pending.state = state == HEATSOAK_MENU ? "menu" : state == HEATSOAK_LOADING ? "loading" : "playing";
    pthread_mutex_unlock(&client->lock);
}

void heatsoak_set_scene(heatsoak *client, const char *name) {
    if (!client || !name || !*name) return;
    pthread_mutex_lock(&client->lock);
    snprintf(client->pending.scene, sizeof client->pending.scene, "%.*s", HEATSOAK_MARKER_BYTES, name);
    pthread_mutex_unlock(&client->lock);
}

void heatsoak_mark(heatsoak *client, const char *text) {
    if (!client || !text || !*text) return;
    pthread_mutex_lock(&client->lock);
    if (client->pending.markers < HEATSOAK_MAX_MARKERS) {
        int index = client->pending.markers++;
        client->pending.marked_s[index] = heatsoak_now_s();
        snprintf(client->pending.marker[index], HEATSOAK_MARKER_BYTES + 1, "%.*s", HEATSOAK_MARKER_BYTES, text);
    }
    pthread_mutex_unlock(&client->lock);
}

void heatsoak_calibrate(heatsoak *client) {
    if (!client) return;
    pthread_mutex_lock(&client->lock);
    client->pending.calibrate = 1;
    pthread_mutex_unlock(&client->lock);
}

#endif /* _WIN32 || HEATSOAK_DISABLE */
#endif /* HEATSOAK_IMPLEMENTATION */
