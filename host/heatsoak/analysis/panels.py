"""The charts of a run, top to bottom, for the dashboard and the HTML report. A run gets those whose series it has."""

from __future__ import annotations

from heatsoak.core.wording import UNITS_A_SECOND
from heatsoak.results.panels import Line, Panel

_FORECAST_S = 60
_WORK_SOURCES = {"layer.dispatch": "layer", "app.dispatch": "app", "opencl.kernel": "OpenCL"}


def _panel(
    title: str, unit: str, *lines: Line, tall: bool = False, in_report: bool = False, sparse_runs_only: bool = False
) -> Panel:
    return Panel(
        id=title.lower().replace(" ", "-"),
        title=title,
        unit=unit,
        lines=list(lines),
        from_zero=unit != "°C",
        short=not tall,
        sparse_runs_only=sparse_runs_only,
        in_report=in_report,
    )


def _reference(name: str, label: str, colour: str) -> Line:
    return Line(name=name, label=label, colour=colour, dash="dash", step=True)


def _plain(**labels: str) -> list[Line]:
    return [Line(name=name, label=label) for name, label in labels.items()]


def _counters(**labels: str) -> list[Line]:
    return [Line(name=f"mali.Mali{name}", label=label) for name, label in labels.items()]


def panels(throughput_unit: str | None = None) -> list[Panel]:
    return [*_heat_and_speed(throughput_unit), *_load(), *_gpu_detail()]


def _heat_and_speed(throughput_unit: str | None) -> list[Panel]:
    return [
        _panel(
            "Temperature",
            "°C",
            Line(name="temp_c", label="Governing", colour="red", width=2, spikes=True),
            Line(name="battery_c", label="Battery", colour="green"),
            _reference("advice.limit_c", "Limit", "ink"),
            Line(
                band=(f"advice.forecast_{_FORECAST_S}_low_c", f"advice.forecast_{_FORECAST_S}_high_c"),
                label="Forecast 1 min earlier (estimated)",
                colour="orange",
                shift=_FORECAST_S,
                forecast=True,
            ),
            tall=True,
            in_report=True,
        ),
        _panel(
            "GPU clock",
            "MHz",
            Line(name="gpu_mhz", label="Clock", colour="blue", step=True, spikes=True),
            Line(name="gpu.lower_bound_mhz", label="At least", colour="sky", dash="dot", unless="gpu_mhz"),
            Line(name="gpu.active_mhz", label="Active cycles", colour="blue", unless="gpu_mhz"),
            _reference("gpu_cap_mhz", "Cap", "red"),
            _reference("advice.gpu_mhz", "Sustainable if fully busy", "green"),
            Line(band=("advice.gpu_low_mhz", "advice.gpu_high_mhz"), label="90%", colour="green"),
            tall=True,
            in_report=True,
        ),
        _panel(
            "Frame rate",
            "fps",
            Line(name="fps", label="Presented", colour="blue", spikes=True),
            Line(name="app.rendered_fps", label="Rendered", colour="orange"),
            _reference("advice.settles_fps", "Settles at", "green"),
            tall=True,
            in_report=True,
        ),
        _panel(
            "Throughput",
            throughput_unit or UNITS_A_SECOND,
            Line(name="throughput", label="Work", colour="blue", spikes=True),
            _reference("advice.settles_throughput", "Settles at", "green"),
            tall=True,
            in_report=True,
        ),
        _panel(
            "Frame time",
            "ms",
            Line(name="frame_ms", label="Frame", colour="pink", width=1.2, spikes=True),
            in_report=True,
        ),
        _panel(
            "Quality level",
            "",
            Line(name="level", label="Taken", colour="blue", step=True),
            _reference("advice.level", "Advised", "green"),
            in_report=True,
        ),
        _panel(
            "Advised load",
            "× present GPU work",
            Line(name="advice.load_scale", label="Scale", colour="green", step=True),
        ),
    ]


def _load() -> list[Panel]:
    return [
        _panel(
            "Power",
            "W",
            Line(name="power_w", label="Draw", colour="orange", spikes=True),
            _reference("advice.power_w", "Sustainable", "green"),
            in_report=True,
        ),
        _panel("Load", "share", *_plain(gpu_util="GPU", cpu_util="CPU", nx_util="NX", npu_util="NPU")),
        _panel(
            "CPU clock",
            "MHz",
            Line(name="cpu_mhz", label="Fastest cluster", colour="blue", step=True, spikes=True),
            _reference("cpu.cap_mhz", "Cap", "red"),
            in_report=True,
        ),
        _panel("Chip temperature", "°C", *_plain(gpu_c="GPU", cpu_c="CPU"), in_report=True),
    ]


def _gpu_detail() -> list[Panel]:
    queues = _counters(
        FragQueueUtil="Fragment",
        MainQueueUtil="Main phase",
        NonFragQueueUtil="Non-fragment",
        VertQueueUtil="Vertex",
        BinningQueueUtil="Binning",
        CompQueueUtil="Compute",
        NeuralQueueUtil="Neural",
    )
    nx_units = _counters(
        NXProcessingUtil="Processing",
        NXCEUtil="Convolution",
        NXVEUtil="Vector",
        NXTUUtil="Transform",
        NXMEUtil="Motion",
        NXIRUtil="Input reader",
    )
    nx_traffic = _counters(NXBwTotalRdBy_per_s="Read", NXBwOWWrBy_per_s="Written")
    core_units = _counters(ALUUtil="Arithmetic", LSUtil="Load/store", TexUtil="Texture", VarUtil="Varying")
    times = [
        line
        for work, source in _WORK_SOURCES.items()
        for line in (
            Line(name=f"{work}_ms", label=f"Executing ({source})", spikes=True),
            Line(name=f"{work}_wait_ms", label=f"Waiting ({source})", dash="dash"),
        )
    ]
    return [
        _panel("GPU queues", "% of active cycles", *queues),
        _panel("Shader core units", "%", *core_units),
        _panel("NX units", "% of NX's active cycles, from counters", *nx_units),
        _panel("NX multiply-accumulates", "per second, from counters", *_counters(NXCEWorkload_per_s="8-bit")),
        _panel("NX traffic at L2", "bytes/s, from counters", *nx_traffic),
        _panel("Graph and kernel time", "ms each", *times),
        _panel("Memory traffic", "bytes/s", *_counters(ExtBusRdBPS="Read", ExtBusWrBPS="Written")),
        _panel("Memory in use", "share", Line(name="system.memory_util", label="System"), sparse_runs_only=True),
    ]
