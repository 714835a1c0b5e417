// Uses all that the sample does not, and prints every field of the first advice as NAME=VALUE.
using System;
using System.Threading;
using Heatsoak;

static class Whole
{
    static void Main(string[] args)
    {
        QualityTier[] levels = { new QualityTier(30), new QualityTier(0, true), new QualityTier(59.5, true), new QualityTier() };
        using (var client = new HeatsoakClient(levels, 60))
        {
            client.SetState(AppState.Loading);
            client.SetScene(args[1]);
            Advice advice;
            while (!(advice = client.Advice).Fresh) Thread.Sleep(20);
            foreach (var field in typeof(Advice).GetFields())
            {
                object value = field.GetValue(advice);
                var ends = value as Estimate?;
                if (ends != null) value = ends.Value.Value + " " + ends.Value.Low + " " + ends.Value.High;
                Console.WriteLine(field.Name + "=" + value);
            }
        }
    }
}
