// Add to one object in the first scene of the game that ships. It has not been compiled against Unity. Apache-2.0.
using UnityEngine;

namespace Heatsoak
{
    /// <summary>Sets the quality level with no agent. Advice from a HeatsoakBehaviour beside it wins.</summary>
    public sealed class HeatsoakShippedBehaviour : MonoBehaviour
    {
        [Tooltip("From: heatsoak profile export -o tiers.csv")]
        public TextAsset table;
        [Tooltip("Used while Application.targetFrameRate is not set.")]
        public float targetFps = 60;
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
                double fps = Application.targetFrameRate > 0 ? Application.targetFrameRate : targetFps;
                mode.Frame(current, fps, Time.unscaledDeltaTime * 1000.0, gpuMs);
            }
            if (mode.Level != current) QualitySettings.SetQualityLevel(mode.Level, false);
        }

        void OnDestroy()
        {
            if (power != null) power.Dispose();
        }
    }
}
