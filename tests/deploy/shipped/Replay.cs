// Plays the commands of vectors.txt from its input, and prints the level after each.
using System;
using System.Globalization;
using Heatsoak;

static class Replay
{
    static void Main(string[] args)
    {
        var mode = new ShippedMode(null, null, null, 6, 1);
        for (string line; (line = Console.ReadLine()) != null; Console.WriteLine(mode.Level))
        {
            string[] words = line.Split('|');
            Func<int, double> number = index => double.Parse(words[index], CultureInfo.InvariantCulture);
            int level = mode.Level;
            if (words[0] == "start") mode = new ShippedMode(args[0], words[1], words[2], 6, 1);
            else if (words[0] == "frame") mode.Frame(level, 60, number(1));
            else
            {
                double seconds = number(1), fps = number(2), frameMs = number(3), gpuMs = number(4), headroom = number(5);
                for (double atMs = 0; atMs < 1000 * seconds; atMs += frameMs)
                {
                    mode.SetHeadroom(headroom);
                    mode.Frame(words[0] == "stay" ? level : mode.Level, fps, frameMs, gpuMs);
                }
            }
        }
    }
}
