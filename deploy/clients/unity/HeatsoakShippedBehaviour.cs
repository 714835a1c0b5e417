// Add to one object in the first scene of the game that ships. It has not been compiled against Unity. Apache-2.0.
using UnityEngine;

namespace Heatsoak
{
    /// <summary>Sets the quality level with no agent. Advice from a HeatsoakBehaviour beside it wins.</summary>
    public sealed class HeatsoakShippedBehaviour : MonoBehaviour
    {
        [Tooltip("From: heatsoak profile export -o tiers.csv")]
        public TextAsset table;
        [Tooltip("Clear this in menus and while loading.")]
        public bool playing = true;

        const float HeadroomEveryS = 10;
        readonly FrameTiming[] timing = new FrameTiming[1];
        ShippedMode mode;
        HeatsoakBehaviour lab;
        AndroidJavaObject power;
        float askAtS;

        void Awake()
        {
            DontDestroyOnLoad(gameObject);
            lab = GetComponent<HeatsoakBehaviour>();
            string model = null, chip = null;
            if (Application.platform == RuntimePlatform.Android)
            {
                // SystemInfo.deviceModel starts with the maker, which the table's key does not.
                using (var build = new AndroidJavaClass("android.os.Build"))
                using (var version = new AndroidJavaClass("android.os.Build$VERSION"))
                using (var player = new AndroidJavaClass("com.unity3d.player.UnityPlayer"))
                using (var activity = player.GetStatic<AndroidJavaObject>("currentActivity"))
                {
                    int sdk = version.GetStatic<int>("SDK_INT");
                    model = build.GetStatic<string>("MODEL");
                    if (sdk >= 31) chip = build.GetStatic<string>("SOC_MODEL");
                    if (sdk >= 30) power = activity.Call<AndroidJavaObject>("getSystemService", "power");
                }
            }
            int levels = QualitySettings.names.Length;
            mode = new ShippedMode(table ? table.text : null, model, chip, levels, QualitySettings.GetQualityLevel());
        }

        void Update()
        {
            if (lab && lab.Client.Advice.Fresh) return;
            if (power != null && Time.unscaledTime >= askAtS)
            {
                askAtS = Time.unscaledTime + HeadroomEveryS;
                mode.SetHeadroom(power.Call<float>("getThermalHeadroom", 0));
            }
            int current = QualitySettings.GetQualityLevel();
            if (playing)
            {
                FrameTimingManager.CaptureFrameTimings();
                double gpuMs = FrameTimingManager.GetLatestTimings(1, timing) > 0 ? timing[0].gpuFrameTime : 0;
                mode.Frame(current, TargetFps(), Time.unscaledDeltaTime * 1000.0, gpuMs);
            }
            if (mode.Level != current) QualitySettings.SetQualityLevel(mode.Level, false);
        }

        // What Unity really aims at on a phone: 30 unless it is set, rounded down to a divisor of the screen's rate.
        static double TargetFps()
        {
#if UNITY_2022_2_OR_NEWER
            double screenHz = Screen.currentResolution.refreshRateRatio.value;
#else
            double screenHz = Screen.currentResolution.refreshRate;
#endif
            double fps = Application.targetFrameRate > 0 ? Application.targetFrameRate : 30;
            // The 0.05 lets a screen of 60.1 Hz show 60 fps.
            return screenHz > 0 ? screenHz / System.Math.Max(1, System.Math.Ceiling(screenHz / fps - 0.05)) : fps;
        }

        void OnDestroy()
        {
            if (power != null) power.Dispose();
        }
    }
}
