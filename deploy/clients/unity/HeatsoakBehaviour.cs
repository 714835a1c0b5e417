// Add to one object in the first scene. It has not been compiled against Unity. Apache-2.0.
using UnityEngine;

namespace Heatsoak
{
    /// <summary>Reports frames and sets the quality level. The project's levels must go from light to heavy.</summary>
    public sealed class HeatsoakBehaviour : MonoBehaviour
    {
        public float targetFps = 60;
        [Tooltip("Optional: each quality level's frame rate target and use of NX. The game applies them.")]
        public QualityTier[] levels = new QualityTier[0];
        [Tooltip("Off: only measure.")]
        public bool obey = true;

        public HeatsoakClient Client { get; private set; }

        void Awake()
        {
            DontDestroyOnLoad(gameObject);
            var each = levels ?? new QualityTier[0];
            System.Array.Resize(ref each, QualitySettings.names.Length);
            Client = new HeatsoakClient(each, targetFps);
        }

        void Update()
        {
            int current = QualitySettings.GetQualityLevel();
            int level = obey ? Client.GetLevel(current) : current;
            if (level != current) QualitySettings.SetQualityLevel(level, false);
            Client.SetLevel(level);
            Client.Frame(Time.unscaledDeltaTime * 1000.0);
        }

        void OnDestroy()
        {
            Client.Dispose();
        }
    }
}
