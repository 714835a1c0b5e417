// heatsoak client for Java 8, Kotlin and Android. Apache-2.0.
package heatsoak;

import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A background thread does all the talking. Every method but {@link #close} only copies memory, never throws, and is
 * safe from any thread. On Android the app needs the INTERNET permission.
 */
public final class Heatsoak implements Closeable {
    public enum State { PLAYING, MENU, LOADING }

    /** A frame rate target of zero is the client's own. {@code nx}: it runs on the neural accelerator. */
    public static final class Level {
        public final double targetFps;
        public final boolean nx;

        public Level(double targetFps, boolean nx) {
            this.targetFps = targetFps;
            this.nx = nx;
        }
    }

    /** A value with its 90% interval. */
    public static final class Estimate {
        public final double value;
        public final double low;
        public final double high;

        private Estimate(String json, String group, String name, double unknown) {
            String members = field(json, group, "\\{((?:[^{}]++|\\{[^{}]*+\\}){0,100}+)");
            String ends = field(members, name, "\\{([^}]*+)");
            value = number(ends, "value", unknown);
            low = number(ends, "low", unknown);
            high = number(ends, "high", unknown);
        }
    }

    /**
     * When {@code fresh} is false the rest is neutral: no level, load scales of 1. What is not known is -1, an empty
     * text, or for a temperature {@link #UNKNOWN_C}.
     */
    public static final class Advice {
        public static final double UNKNOWN_C = -273;

        public final boolean fresh;
        public final int level;
        public final double loadScale;
        public final boolean throttling;
        public final boolean calibrating;
        public final double timeToThrottleS;
        public final double gpuCyclesPerFrame;
        public final String reason;
        public final int steadyLevel;
        public final boolean simulated;
        public final double targetFps, nxLoadScale, margin, limitC, ambientC, ageS;
        public final String cause, basis, limitSource;
        public final Estimate forecast30C, forecast60C, forecast300C;
        public final Estimate sustainableGpuMhz, sustainablePowerW, sustainableFps, sustainableThroughput;
        public final Estimate settlesAtFps, settlesAtThroughput, settlesAtGpuMhz, settlesAtCpuMhz;
        private final long staleAtNs;

        private Advice(String json, int levels) {
            String budget = json.substring(Math.max(0, json.indexOf("\"budget\":")));
            double scale = number(budget, "load_scale", -1);
            double nxScale = number(budget, "nx_load_scale", -1);
            ageS = number(json, "age_s", -1);
            fresh = ageS >= 0 && ageS < STALE_S;
            staleAtNs = System.nanoTime() + (long) ((STALE_S - ageS) * 1e9);
            level = levelIn(budget, "level", levels);
            steadyLevel = levelIn(budget, "steady_level", levels);
            loadScale = scale > 0 && scale <= 100 ? scale : 1;
            nxLoadScale = nxScale >= 0 && nxScale <= 100 ? nxScale : 1;
            throttling = !field(json, "throttling", "(true)").isEmpty();
            calibrating = !field(budget, "calibrating", "(true)").isEmpty();
            simulated = !field(json, "simulated", "(true)").isEmpty();
            timeToThrottleS = number(json, "time_to_throttle_s", -1);
            gpuCyclesPerFrame = number(budget, "gpu_cycles_per_frame", -1);
            targetFps = number(budget, "target_fps", -1);
            margin = number(budget, "margin", -1);
            limitC = number(json, "limit_c", UNKNOWN_C);
            ambientC = number(json, "ambient_c", UNKNOWN_C);
            reason = text(budget, "reason");
            cause = text(json, "cause");
            basis = text(json, "basis");
            limitSource = text(json, "limit_source");
            forecast30C = new Estimate(json, "forecast_c", "30", UNKNOWN_C);
            forecast60C = new Estimate(json, "forecast_c", "60", UNKNOWN_C);
            forecast300C = new Estimate(json, "forecast_c", "300", UNKNOWN_C);
            sustainableGpuMhz = new Estimate(json, "sustainable", "gpu_mhz", -1);
            sustainablePowerW = new Estimate(json, "sustainable", "power_w", -1);
            sustainableFps = new Estimate(json, "sustainable", "fps", -1);
            sustainableThroughput = new Estimate(json, "sustainable", "throughput", -1);
            settlesAtFps = new Estimate(json, "settles_at", "fps", -1);
            settlesAtThroughput = new Estimate(json, "settles_at", "throughput", -1);
            settlesAtGpuMhz = new Estimate(json, "settles_at", "gpu_mhz", -1);
            settlesAtCpuMhz = new Estimate(json, "settles_at", "cpu_mhz", -1);
        }

        /** Any app may have taken the port, and a level is likely to index an array. */
        private static int levelIn(String budget, String name, int levels) {
            double level = number(budget, name, -1);
            return level >= 0 && level < (levels > 0 ? levels : MAX_LEVELS) ? (int) level : -1;
        }
    }

    private static final class Marker {
        final String text;
        final long atNs = System.nanoTime();

        Marker(String text) {
            this.text = text;
        }
    }

    private static final int POLL_MS = 500;
    private static final int TIMEOUT_MS = 1000;
    private static final double STALE_S = 5;
    private static final int MAX_LEVELS = 1000;
    private static final int MAX_FRAMES = 1000;
    private static final int MAX_MARKERS = 32;
    private static final int MAX_MARKER_CHARS = 200;
    private static final int MAX_REPLY_BYTES = 1 << 16;
    private static final Pattern ESCAPE = Pattern.compile("\\\\(?:u([0-9a-fA-F]{4})|([bfnrt])|(.))");
    private static final Advice NEUTRAL = new Advice("", 0);

    private final int levels;
    private final int port;
    private final String query;
    private final Thread thread = new Thread(this::talk, "heatsoak");
    private final CountDownLatch stop = new CountDownLatch(1);
    private volatile Advice advice = NEUTRAL;

    // Guarded by `lock`, which is never held during I/O.
    private final Object lock = new Object();
    private final float[] framesMs = new float[MAX_FRAMES];
    private final List<Marker> markers = new ArrayList<>();
    private int frames;
    private int renderedFrames;
    private int level = -1;
    private double throughput = -1;
    private boolean calibrate;
    private State state;
    private String scene;

    public Heatsoak(int levels, double targetFps) {
        this(levels, targetFps, 0, 0);
    }

    /** A zero leaves the choice to the agent. Port zero is HEATSOAK_AGENT_PORT, or else 8751. */
    public Heatsoak(int levels, double targetFps, double horizonS, int port) {
        this(levels, "", targetFps, horizonS, port);
    }

    /** With a description of each level, lightest first. */
    public Heatsoak(List<Level> levels, double targetFps) {
        this(levels, targetFps, 0, 0);
    }

    public Heatsoak(List<Level> levels, double targetFps, double horizonS, int port) {
        this(levels.size(), describe(levels, targetFps), targetFps, horizonS, port);
    }

    private Heatsoak(int levels, String described, double targetFps, double horizonS, int port) {
        String named = System.getenv("HEATSOAK_AGENT_PORT");
        this.port = port > 0 ? port : named != null && named.matches("[0-9]{1,5}") ? Integer.parseInt(named) : 8751;
        this.levels = levels;
        query = "levels=" + (levels > 0 ? levels : "") + "&target_fps=" + (targetFps > 0 ? targetFps : "")
                + "&horizon_s=" + (horizonS > 0 ? horizonS : "") + described;
        thread.setDaemon(true);
        thread.start();
    }

    public Advice getAdvice() {
        Advice latest = advice;
        return latest.fresh && latest.staleAtNs - System.nanoTime() > 0 ? latest : NEUTRAL;
    }

    /** The advised level, or {@code fallback} when the agent is absent, its advice is stale, or it has none yet. */
    public int getLevel(int fallback) {
        int advised = getAdvice().level;
        return advised < 0 ? fallback : advised;
    }

    /** Once for each frame presented. {@code generated} is true for one that frame generation made. */
    public void frame(double frameMs, boolean generated) {
        synchronized (lock) {
            if (frames < MAX_FRAMES && frameMs >= 0.01 && frameMs <= 60000) {
                framesMs[frames++] = (float) frameMs;
                renderedFrames += generated ? 0 : 1;
            }
        }
    }

    public void setLevel(int level) {
        synchronized (lock) {
            this.level = level < MAX_LEVELS ? level : -1;
        }
    }

    public void setThroughput(double perSecond) {
        synchronized (lock) {
            throughput = perSecond < 1e18 ? perSecond : -1;
        }
    }

    public void setState(State state) {
        synchronized (lock) {
            this.state = state;
        }
    }

    /** The scene being played, or while loading the one to come. */
    public void setScene(String name) {
        synchronized (lock) {
            scene = name == null || name.isEmpty() ? scene : name;
        }
    }

    public void mark(String text) {
        synchronized (lock) {
            if (text != null && !text.isEmpty() && markers.size() < MAX_MARKERS) {
                markers.add(new Marker(text));
            }
        }
    }

    /** Asks for advice that steps through the levels for a few minutes. */
    public void calibrate() {
        synchronized (lock) {
            calibrate = true;
        }
    }

    /** Sends what is pending. It waits for the agent, so it is not for the render thread. */
    @Override
    public void close() {
        stop.countDown();
        try {
            thread.join(4 * TIMEOUT_MS);
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    private void talk() {
        boolean stopping = false;
        while (!stopping) {
            Advice latest = new Advice(exchange("GET /v1/budget?" + query + " HTTP/1.0\r\n\r\n"), levels);
            if (latest.fresh) {
                advice = latest;
            }
            try {
                stopping = stop.await(POLL_MS, TimeUnit.MILLISECONDS);
            } catch (InterruptedException interrupted) {
                stopping = true;
            }
            String report = takeReport();
            exchange("POST /v1/app HTTP/1.0\r\nContent-Length: " + report.length() + "\r\n\r\n" + report);
        }
    }

    private String takeReport() {
        StringBuilder json = new StringBuilder("{");
        float[] taken;
        List<Marker> marked;
        synchronized (lock) {
            json.append("\"calibrate\":").append(calibrate);
            json.append(",\"level\":").append(level >= 0 ? level : "null");
            json.append(",\"throughput\":").append(throughput >= 0 ? throughput : "null");
            json.append(",\"rendered_frames\":").append(frames > 0 ? renderedFrames : "null");
            if (state != null) {
                json.append(",\"state\":").append(quoted(state.name().toLowerCase(Locale.ROOT)));
            }
            if (scene != null) {
                json.append(",\"scene\":").append(quoted(scene));
            }
            taken = Arrays.copyOf(framesMs, frames);
            marked = new ArrayList<>(markers);
            markers.clear();
            frames = renderedFrames = 0;
            throughput = -1;
            calibrate = false;
        }
        json.append(",\"frames_ms\":").append(Arrays.toString(taken)).append(",\"markers\":[");
        for (Marker marker : marked) {
            json.append(marker == marked.get(0) ? "" : ",");
            json.append("{\"age_ms\":").append((System.nanoTime() - marker.atNs) / 1e6);
            json.append(",\"text\":").append(quoted(marker.text)).append("}");
        }
        return json.append("]}").toString();
    }

    private static String quoted(String text) {
        StringBuilder json = new StringBuilder("\"");
        for (int index = 0; index < Math.min(text.length(), MAX_MARKER_CHARS); index++) {
            json.append("\\u").append(Integer.toHexString(0x10000 | text.charAt(index)), 1, 5);
        }
        return json.append('"').toString();
    }

    private static String describe(List<Level> levels, double targetFps) {
        StringBuilder rates = new StringBuilder();
        StringBuilder nx = new StringBuilder();
        boolean hasRates = true;
        for (int index = 0; index < levels.size(); index++) {
            Level level = levels.get(index);
            double fps = level.targetFps > 0 ? level.targetFps : targetFps;
            hasRates &= fps > 0;
            rates.append(index > 0 ? "," : "").append(fps);
            if (level.nx) {
                nx.append(nx.length() > 0 ? "," : "").append(index);
            }
        }
        return "&level_fps=" + (hasRates ? rates : "") + "&nx_levels=" + nx;
    }

    /** The reply, or "" unless it is whole and has status 200. A plain socket needs no cleartext exemption. */
    private String exchange(String request) {
        long deadlineNs = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(TIMEOUT_MS);
        try (Socket socket = new Socket(Proxy.NO_PROXY)) {
            socket.connect(new InetSocketAddress("127.0.0.1", port), TIMEOUT_MS);
            socket.setSoTimeout(TIMEOUT_MS);
            socket.getOutputStream().write(request.getBytes(StandardCharsets.US_ASCII));
            InputStream input = socket.getInputStream();
            ByteArrayOutputStream reply = new ByteArrayOutputStream();
            byte[] buffer = new byte[4096];
            for (int count; (count = input.read(buffer)) >= 0; ) {
                reply.write(buffer, 0, count);
                if (reply.size() > MAX_REPLY_BYTES || System.nanoTime() - deadlineNs > 0) {
                    return "";
                }
            }
            String text = new String(reply.toByteArray(), StandardCharsets.UTF_8);
            return text.startsWith(" 200", 8) ? text : "";
        } catch (IOException | RuntimeException absent) { // without INTERNET, Android throws SecurityException
            return "";
        }
    }

    private static String field(String json, String name, String value) {
        Matcher found = Pattern.compile("\"" + name + "\": *" + value).matcher(json);
        return found.find() ? found.group(1) : "";
    }

    private static double number(String json, String name, double unknown) {
        String digits = field(json, name, "(-?[0-9]+(?:\\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)");
        return digits.isEmpty() ? unknown : Math.max(unknown, Double.parseDouble(digits));
    }

    private static String text(String json, String name) {
        Matcher escape = ESCAPE.matcher(field(json, name, "\"((?:[^\"\\\\]++|\\\\.){0,200}+)"));
        StringBuffer text = new StringBuffer();
        while (escape.find()) {
            String plain = escape.group(2) != null ? " " : escape.group(3);
            if (plain == null) {
                plain = String.valueOf((char) Integer.parseInt(escape.group(1), 16));
            }
            escape.appendReplacement(text, Matcher.quoteReplacement(plain));
        }
        return escape.appendTail(text).toString();
    }
}
