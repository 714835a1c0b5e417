// A stand-in for a game, outside Unity: each level is one more millisecond of work a frame.
// Usage: Sample.exe [SECONDS [MARKER]]
#if !UNITY_5_3_OR_NEWER
using System;
using System.Diagnostics;
using System.Threading;
using Heatsoak;

static class Sample
{
    const int Levels = 10, DefaultLevel = 5, Fps = 60;

    static void Main(string[] args)
    {
        int frames = Fps * (args.Length > 0 ? int.Parse(args[0]) : 60);
        string shown = "";
        using (var client = new HeatsoakClient(Levels, Fps))
        {
            client.Mark(args.Length > 1 ? args[1] : "start");
            var frame = Stopwatch.StartNew();
            while (frames-- > 0)
            {
                Advice advice = client.Advice;
                int level = client.GetLevel(DefaultLevel);
                client.SetLevel(level);
                Render(level);
                client.Frame(frame.Elapsed.TotalMilliseconds);
                client.SetThroughput(level / frame.Elapsed.TotalSeconds);
                frame.Restart();
                string line = "level " + level + ", load " + Math.Round(100 * advice.LoadScale) + "%: "
                    + (advice.Fresh ? advice.Reason : "no advice");
                if (line != shown) Console.WriteLine(shown = line);
            }
        }
    }

    static void Render(int level)
    {
        var work = Stopwatch.StartNew();
        while (work.Elapsed.TotalMilliseconds < level) continue;
        Thread.Sleep(1000 / Fps - level);
    }
}
#endif
