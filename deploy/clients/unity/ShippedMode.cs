// heatsoak's shipped mode: chooses the quality level where no agent answers. It uses nothing from Unity. Apache-2.0.
// heatsoak_shipped.h is the same in C, and tests/deploy/shipped/vectors.txt holds the two together.
using System;
using System.Collections.Generic;
using System.Globalization;
using System.Text.RegularExpressions;

namespace Heatsoak
{
    /// <summary>
    /// Starts from the table of <c>heatsoak profile export -o tiers.csv</c>, then follows the frames and Android's
    /// headroom. It uses no thread, socket or clock, and allocates nothing after the start. Call it from one thread.
    /// </summary>
    public sealed class ShippedMode
    {
        const int MaxLimits = 64, TableVersion = 1;
        const string Columns = "chip,scene,levels,level,start_level,level_headroom";

        public int Level { get; private set; }
        /// <summary>Whether the table had a level for this phone.</summary>
        public readonly bool InTable;

        readonly int levels, steady;
        readonly List<double> limits = new List<double>();
        int frames, moved, undoLevel;
        bool tried;
        double spanMs, longestMs, gpuSumMs;
        double heldS, patience = 1, headroom, slowHeadroom, headroomAgeS = 1e9;
        double lastShare = 1, shortS, littleShortS, undoHeldS, futileShare, cpuShare;

        /// <summary>
        /// <c>model</c> is Build.MODEL and <c>chip</c> Build.SOC_MODEL; any text may be null. Without a row it starts
        /// at <c>fallback</c>.
        /// </summary>
        public ShippedMode(string table, string model, string chip, int levels, int fallback)
        {
            this.levels = levels;
            Level = steady = Math.Max(0, Math.Min(levels - 1, fallback));
            string[] lines = (table ?? "").TrimStart('\uFEFF').Replace("\r", "").Split('\n');
            string[] header = Cells(lines[0]);
            if (header.Length < 8 || string.Join(",", header, 1, 6) != Columns) return;
            // Models come before chips, and the heaviest scene is first. Another app's rows differ in `levels`.
            foreach (string line in lines)
            {
                string[] cells = Cells(line);
                if (cells.Length < 4 || Number(cells[3]) != levels) continue;
                if (cells[0] == "" ? cells[1] == "" || cells[1] != chip : cells[0] != model) continue;
                if (cells.Length < 17 || Number(cells[16]) != TableVersion) break;
                double lasting = Number(cells[4]), start = Number(cells[5]);
                if (cells[5] == "" && cells[0] != "")
                {
                    model = null; // its heaviest scene has no known level, so its chip stands in
                    continue;
                }
                if (start < 0 || start >= levels || lasting >= levels) break;
                InTable = true;
                Level = (int)start;
                steady = (int)lasting;
                foreach (string limit in cells[6].Split(' '))
                    if (Number(limit) >= 0 && limits.Count < MaxLimits) limits.Add(Number(limit));
                break;
            }
        }

        /// <summary>
        /// Optional: getThermalHeadroom(0), at least every 10 s. NaN, and a leap that no skin makes, are passed over.
        /// </summary>
        public void SetHeadroom(double value)
        {
            bool fresh = headroomAgeS < 30;
            if (!(value > 0 && value < 3) || (fresh && value > headroom + 0.3)) return;
            if (!fresh) slowHeadroom = value;
            headroom = value;
            headroomAgeS = 0;
        }

        /// <summary>
        /// Once for each frame of play, and not in menus or while loading. Returns the level to play. <c>level</c> and
        /// <c>targetFps</c> are those of this frame. <c>gpuMs</c> is the GPU's time for it, or 0 if that is not known.
        /// </summary>
        public int Frame(int level, double targetFps, double frameMs, double gpuMs = 0)
        {
            if (level != Level || !(targetFps > 0 && frameMs >= 0.01 && frameMs < 500)) return Level;
            frames++;
            spanMs += frameMs;
            if (gpuMs > 0 && gpuMs < 500) gpuSumMs += gpuMs;
            longestMs = Math.Max(longestMs, frameMs);
            if (spanMs >= 990)
            {
                double steadyMs = spanMs - longestMs; // one hitch is no reason to change
                double share = 1000 * (frames - 1) / steadyMs / targetFps;
                Judge(spanMs / 1000, share, gpuSumMs / frames / (steadyMs / (frames - 1)));
                frames = 0;
                spanMs = longestMs = gpuSumMs = 0;
            }
            return Level;
        }

        // `share` of the target frame rate was reached, with the GPU `busy` for that share of the time; 0 is not known.
        void Judge(double spanS, double share, double busy)
        {
            bool warned = limits.Count == levels && headroomAgeS < 30;
            double gain = share - lastShare;
            bool unmoved = tried && gain > -0.02 && gain < 0.02, recovering = heldS > 0 && gain > 0.02;
            tried = false;
            lastShare = share;
            heldS += spanS;
            headroomAgeS += spanS;
            shortS = share < 0.95 ? shortS + spanS : 0;
            littleShortS = share < 0.95 && share >= 0.8 ? littleShortS + spanS : 0;
            if (share >= 0.95) futileShare = 0;
            slowHeadroom += (headroom - slowHeadroom) / 20;
            double warming = Math.Max(0, headroom - slowHeadroom); // in about 20 s
            if (share < 0.95 && unmoved)
            {
                // The lighter level won nothing back. A deep and sudden loss is then a scene that is heavy on the CPU.
                futileShare = share;
                if (share >= 0.8) return;
                cpuShare = share;
                Level = undoLevel;
                heldS = undoHeldS;
            }
            else if (share < 0.95)
            {
                if (!recovering) Rescue(share, busy, warned);
            }
            else if (warned && Level > 0 && warming > 0.001 && headroom + warming >= limits[Level] - 0.005)
            {
                if (heldS >= 30) Move(-1);
            }
            else if (Level + 1 < levels && busy < 0.9)
            {
                bool hasRoom = !warned || headroom + 10 * warming < limits[Level + 1] - 0.03;
                double waitS = Level < steady ? 150 : warned ? 300 : 450;
                if (hasRoom && heldS >= waitS * patience) Move(1);
            }
        }

        void Rescue(double share, double busy, bool warned)
        {
            bool deep = share < 0.8, futile = share > 0.9 * futileShare && share < 1.03 * futileShare;
            // The table is of the heaviest scene, so a cool GPU is not what loses this much.
            bool cool = deep && warned && headroom < limits[Level] - 0.03;
            bool cpuScene = (cool || share < 1.05 * cpuShare) && shortS < 60;
            // A new loss soon after a fall shows a governor that is still cutting.
            bool again = shortS < 1.5 && moved < 0 && heldS < 12;
            if (Level == 0) return;
            if (busy > 0 ? busy < 0.96 : futile || cpuScene)
            {
                // The CPU sets the rate. Heat caps it too, little by little, and then only a cooler level helps.
                bool lasts = (shortS >= 60 || littleShortS >= 5) && heldS >= 10;
                if (lasts && Level >= steady - 2) Move(-1);
                return;
            }
            tried = busy == 0;
            undoLevel = Level;
            undoHeldS = heldS;
            // This unit slows sooner than the table says. One heavy scene must not prove too much.
            if (warned && (busy > 0 || !deep) && headroom < limits[Level])
                limits[Level] = Math.Max(headroom, limits[Level] - 0.03);
            Move(share < 0.7 || again ? -2 : -1);
        }

        void Move(int by)
        {
            // A step up that did not last makes the next one wait longer.
            if (by < 0 && moved > 0 && heldS < 150 && patience < 4) patience *= 2;
            Level = Math.Max(0, Level + by);
            moved = by;
            heldS = 0;
        }

        static string[] Cells(string line)
        {
            var cells = new List<string>();
            foreach (Match cell in Regex.Matches(line, "\\G(?:\"((?:[^\"]|\"\")*)\"|([^,\"]*))(?:,|$)"))
                cells.Add(cell.Groups[1].Value.Replace("\"\"", "\"") + cell.Groups[2].Value);
            return cells.ToArray();
        }

        static double Number(string text)
        {
            double number;
            bool read = double.TryParse(text, NumberStyles.AllowDecimalPoint, CultureInfo.InvariantCulture, out number);
            return read ? number : -1;
        }
    }
}
