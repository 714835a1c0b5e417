// heatsoak client for C#. It uses nothing from Unity; HeatsoakBehaviour.cs connects it to a scene. Apache-2.0.
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Diagnostics;
using System.Globalization;
using System.IO;
using System.Net;
using System.Net.Sockets;
using System.Text;
using System.Text.RegularExpressions;
using System.Threading;

namespace Heatsoak
{
    public enum AppState { Playing, Menu, Loading }

    /// <summary>A frame rate target of zero is the client's own. <c>Nx</c>: it uses the neural accelerator.</summary>
    [Serializable]
    public struct QualityTier
    {
        public double TargetFps;
        public bool Nx;

        public QualityTier(double targetFps, bool nx = false)
        {
            TargetFps = targetFps;
            Nx = nx;
        }
    }

    /// <summary>A value with its 90% interval.</summary>
    public struct Estimate
    {
        public readonly double Value, Low, High;

        internal Estimate(double value, double low, double high)
        {
            Value = value;
            Low = low;
            High = high;
        }
    }

    /// <summary>
    /// Unless <c>Fresh</c>, the rest is neutral: no level, load scales of 1. What is not known is -1, an empty text,
    /// or for a temperature <c>UnknownC</c>.
    /// </summary>
    public sealed class Advice
    {
        public const double UnknownC = -273;

        public readonly bool Fresh;
        public readonly int Level;
        public readonly double LoadScale;
        public readonly bool Throttling;
        public readonly bool Calibrating;
        public readonly double TimeToThrottleS;
        public readonly double GpuCyclesPerFrame;
        public readonly string Reason;
        public readonly int SteadyLevel;
        public readonly bool Simulated;
        public readonly double TargetFps, NxLoadScale, Margin, LimitC, AmbientC, AgeS;
        public readonly string Cause, Basis, LimitSource;
        public readonly Estimate Forecast30C, Forecast60C, Forecast300C;
        public readonly Estimate SustainableGpuMhz, SustainablePowerW, SustainableFps, SustainableThroughput;
        public readonly Estimate SettlesAtFps, SettlesAtThroughput, SettlesAtGpuMhz, SettlesAtCpuMhz;

        internal readonly double StaleAtS;
        const double StaleS = 5;
        // Regex keeps only 15 patterns of its own, and the advice has more fields than that.
        static readonly ConcurrentDictionary<string, Regex> Patterns = new ConcurrentDictionary<string, Regex>();
        internal static readonly Advice Neutral = new Advice("", 0);

        internal Advice(string json, int levels)
        {
            string budget = json.Substring(Math.Max(0, json.IndexOf("\"budget\":", StringComparison.Ordinal)));
            double scale = Number(budget, "load_scale"), nxScale = Number(budget, "nx_load_scale");
            AgeS = Number(json, "age_s");
            Fresh = AgeS >= 0 && AgeS < StaleS;
            StaleAtS = HeatsoakClient.NowS + StaleS - AgeS;
            Level = LevelIn(budget, "level", levels);
            SteadyLevel = LevelIn(budget, "steady_level", levels);
            LoadScale = scale > 0 && scale <= 100 ? scale : 1;
            NxLoadScale = nxScale >= 0 && nxScale <= 100 ? nxScale : 1;
            Simulated = Field(json, "simulated", "(true)") != "";
            Throttling = Field(json, "throttling", "(true)") != "";
            Calibrating = Field(budget, "calibrating", "(true)") != "";
            TimeToThrottleS = Number(json, "time_to_throttle_s");
            GpuCyclesPerFrame = Number(budget, "gpu_cycles_per_frame");
            TargetFps = Number(budget, "target_fps");
            Margin = Number(budget, "margin");
            LimitC = Number(json, "limit_c", UnknownC);
            AmbientC = Number(json, "ambient_c", UnknownC);
            Reason = Text(budget, "reason");
            Cause = Text(json, "cause");
            Basis = Text(json, "basis");
            LimitSource = Text(json, "limit_source");
            Forecast30C = Interval(json, "forecast_c", "30", UnknownC);
            Forecast60C = Interval(json, "forecast_c", "60", UnknownC);
            Forecast300C = Interval(json, "forecast_c", "300", UnknownC);
            SustainableGpuMhz = Interval(json, "sustainable", "gpu_mhz");
            SustainablePowerW = Interval(json, "sustainable", "power_w");
            SustainableFps = Interval(json, "sustainable", "fps");
            SustainableThroughput = Interval(json, "sustainable", "throughput");
            SettlesAtFps = Interval(json, "settles_at", "fps");
            SettlesAtThroughput = Interval(json, "settles_at", "throughput");
            SettlesAtGpuMhz = Interval(json, "settles_at", "gpu_mhz");
            SettlesAtCpuMhz = Interval(json, "settles_at", "cpu_mhz");
        }

        // Any app may have taken the port, and a level is likely to index an array.
        static int LevelIn(string budget, string name, int levels)
        {
            double level = Number(budget, name);
            return level >= 0 && level < (levels > 0 ? levels : HeatsoakClient.MaxLevels) ? (int)level : -1;
        }

        static Estimate Interval(string json, string group, string name, double unknown = -1)
        {
            string ends = Field(Field(json, group, "{((?>[^{}]+|{[^{}]*})*)"), name, "{([^}]*)");
            return new Estimate(
                Number(ends, "value", unknown), Number(ends, "low", unknown), Number(ends, "high", unknown));
        }

        static string Text(string json, string name)
        {
            string escaped = Field(json, name, @"""((?:[^""\\]|\\.)*)");
            return Regex.Replace(escaped, @"\\(?:u([0-9a-fA-F]{4})|([bfnrt])|(.))", Unescape);
        }

        static string Field(string json, string name, string value)
        {
            Regex pattern = Patterns.GetOrAdd("\"" + name + "\": *" + value, text => new Regex(text));
            return pattern.Match(json).Groups[1].Value;
        }

        static double Number(string json, string name, double unknown = -1)
        {
            double number;
            string digits = Field(json, name, "([-+.0-9eE]+)");
            bool read = double.TryParse(digits, NumberStyles.Float, CultureInfo.InvariantCulture, out number);
            return read ? Math.Max(number, unknown) : unknown;
        }

        static string Unescape(Match escape)
        {
            if (escape.Groups[1].Success) return ((char)Convert.ToInt32(escape.Groups[1].Value, 16)).ToString();
            return escape.Groups[2].Success ? " " : escape.Groups[3].Value;
        }
    }

    /// <summary>
    /// A background thread does all the talking. Every member but <c>Dispose</c> only copies memory, never throws, and
    /// is safe from any thread.
    /// </summary>
    public sealed class HeatsoakClient : IDisposable
    {
        internal const int MaxLevels = 1000;
        const int PollMs = 500, TimeoutMs = 1000;
        const int MaxFrames = 1000, MaxMarkers = 32, MaxMarkerChars = 200, MaxReplyBytes = 1 << 16;

        readonly int levels, port;
        readonly string query;
        readonly Thread thread;
        readonly ManualResetEventSlim stop = new ManualResetEventSlim();
        volatile Advice advice = Advice.Neutral;

        // Guarded by `gate`, which is never held during I/O.
        readonly object gate = new object();
        readonly List<double> framesMs = new List<double>(MaxFrames);
        readonly List<KeyValuePair<double, string>> markers = new List<KeyValuePair<double, string>>(MaxMarkers);
        int renderedFrames, level = -1;
        double throughput = -1;
        bool calibrate;
        string state, scene;

        /// <summary>A zero leaves the choice to the agent. Port zero is HEATSOAK_AGENT_PORT, or else 8751.</summary>
        public HeatsoakClient(int levels, double targetFps, double horizonS = 0, int port = 0)
            : this(levels, "", targetFps, horizonS, port)
        {
        }

        /// <summary>With a description of each level, lightest first.</summary>
        public HeatsoakClient(QualityTier[] levels, double targetFps, double horizonS = 0, int port = 0)
            : this(levels.Length, Describe(levels, targetFps), targetFps, horizonS, port)
        {
        }

        HeatsoakClient(int levels, string described, double targetFps, double horizonS, int port)
        {
            string named = Environment.GetEnvironmentVariable("HEATSOAK_AGENT_PORT");
            if (port <= 0 && !int.TryParse(named, out port)) port = 8751;
            this.port = port;
            this.levels = levels;
            query = "levels=" + Given(levels) + "&target_fps=" + Given(targetFps) + "&horizon_s=" + Given(horizonS)
                + described;
            thread = new Thread(Talk) { IsBackground = true, Name = "heatsoak" };
            thread.Start();
        }

        internal static double NowS { get { return (double)Stopwatch.GetTimestamp() / Stopwatch.Frequency; } }

        public Advice Advice
        {
            get
            {
                Advice latest = advice;
                return NowS < latest.StaleAtS ? latest : Advice.Neutral;
            }
        }

        /// <summary>The advised level, or the fallback when the agent is absent, stale, or has none yet.</summary>
        public int GetLevel(int fallback)
        {
            int advised = Advice.Level;
            return advised < 0 ? fallback : advised;
        }

        /// <summary>Once for each frame presented. <c>generated</c> marks one that frame generation made.</summary>
        public void Frame(double frameMs, bool generated = false)
        {
            lock (gate)
            {
                if (framesMs.Count >= MaxFrames || !(frameMs >= 0.01 && frameMs <= 60000)) return;
                framesMs.Add(frameMs);
                if (!generated) renderedFrames++;
            }
        }

        public void SetLevel(int level)
        {
            lock (gate) this.level = level < MaxLevels ? level : -1;
        }

        public void SetThroughput(double perSecond)
        {
            lock (gate) throughput = perSecond < 1e18 ? perSecond : -1;
        }

        public void SetState(AppState state)
        {
            string name = state == AppState.Menu ? "menu" : state == AppState.Loading ? "loading" : "playing";
            lock (gate) this.state = name;
        }

        /// <summary>The scene being played, or while loading the one to come.</summary>
        public void SetScene(string name)
        {
            if (string.IsNullOrEmpty(name)) return;
            lock (gate) scene = name;
        }

        public void Mark(string text)
        {
            if (string.IsNullOrEmpty(text)) return;
            lock (gate)
            {
                if (markers.Count < MaxMarkers) markers.Add(new KeyValuePair<double, string>(NowS, text));
            }
        }

        /// <summary>Asks for advice that steps through the levels for a few minutes.</summary>
        public void Calibrate()
        {
            lock (gate) calibrate = true;
        }

        /// <summary>Sends what is pending. It waits for the agent, so it is not for the middle of a scene.</summary>
        public void Dispose()
        {
            stop.Set();
            thread.Join(4 * TimeoutMs);
        }

        void Talk()
        {
            for (bool stopping = false; !stopping;)
            {
                var latest = new Advice(Exchange("GET /v1/budget?" + query + " HTTP/1.0\r\n\r\n"), levels);
                if (latest.Fresh) advice = latest;
                stopping = stop.Wait(PollMs);
                string report = TakeReport();
                Exchange("POST /v1/app HTTP/1.0\r\nContent-Length: " + report.Length + "\r\n\r\n" + report);
            }
        }

        string TakeReport()
        {
            var json = new StringBuilder("{\"calibrate\":");
            double[] frames;
            KeyValuePair<double, string>[] marked;
            lock (gate)
            {
                json.Append(calibrate ? "true" : "false");
                if (level >= 0) json.Append(",\"level\":").Append(level);
                if (state != null) json.Append(",\"state\":").Append(Quoted(state));
                if (scene != null) json.Append(",\"scene\":").Append(Quoted(scene));
                if (throughput >= 0) json.Append(",\"throughput\":").Append(Digits(throughput));
                if (framesMs.Count > 0) json.Append(",\"rendered_frames\":").Append(renderedFrames);
                frames = framesMs.ToArray();
                marked = markers.ToArray();
                framesMs.Clear();
                markers.Clear();
                renderedFrames = 0;
                throughput = -1;
                calibrate = false;
            }
            json.Append(",\"frames_ms\":[").Append(string.Join(",", Array.ConvertAll(frames, Digits)));
            return json.Append("],\"markers\":[").Append(string.Join(",", Array.ConvertAll(marked, Marker))) + "]}";
        }

        static string Marker(KeyValuePair<double, string> marker)
        {
            return "{\"age_ms\":" + Digits(1000 * (NowS - marker.Key)) + ",\"text\":" + Quoted(marker.Value) + "}";
        }

        static string Quoted(string text)
        {
            var json = new StringBuilder("\"");
            foreach (char unit in text.Substring(0, Math.Min(text.Length, MaxMarkerChars)))
                json.Append("\\u").Append(((int)unit).ToString("x4"));
            return json + "\"";
        }

        static string Describe(QualityTier[] levels, double targetFps)
        {
            string[] rates = Array.ConvertAll(levels, one => Given(one.TargetFps > 0 ? one.TargetFps : targetFps));
            var nx = new List<int>();
            for (int index = 0; index < levels.Length; index++)
                if (levels[index].Nx) nx.Add(index);
            return "&level_fps=" + (Array.IndexOf(rates, "") < 0 ? string.Join(",", rates) : "")
                + "&nx_levels=" + string.Join(",", nx);
        }

        static string Digits(double number) { return number.ToString("0.######", CultureInfo.InvariantCulture); }

        static string Given(double number) { return number > 0 ? Digits(number) : ""; }

        // The reply, or "" unless it is whole and has status 200. A plain socket needs no cleartext exemption.
        string Exchange(string request)
        {
            double deadlineS = NowS + TimeoutMs / 1000.0;
            try
            {
                using (var socket = new Socket(AddressFamily.InterNetwork, SocketType.Stream, ProtocolType.Tcp))
                {
                    socket.SendTimeout = socket.ReceiveTimeout = TimeoutMs;
                    socket.Connect(IPAddress.Loopback, port);
                    socket.Send(Encoding.ASCII.GetBytes(request));
                    var reply = new MemoryStream();
                    var buffer = new byte[4096];
                    for (int count; (count = socket.Receive(buffer)) > 0;)
                    {
                        reply.Write(buffer, 0, count);
                        if (reply.Length > MaxReplyBytes || NowS > deadlineS) return "";
                    }
                    string text = Encoding.UTF8.GetString(reply.ToArray());
                    return text.Length > 12 && text.Substring(8, 4) == " 200" ? text : "";
                }
            }
            catch (Exception error) when (error is SocketException || error is ArgumentException)
            {
                return "";
            }
        }
    }
}
