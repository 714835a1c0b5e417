"""Made-up devices for the sources' tests: one in memory on a virtual clock, and snapshot folders."""

import errno
from bisect import bisect_right
from collections import Counter

from heatsoak_agent.clocks import Clocks
from heatsoak_agent.device import Device, Node
from heatsoak_agent.sampling.sampler import SampleOptions, Sampler
from support.needs import shared

GAME = "com.example.game"
GAME_LAYER = f"SurfaceView[{GAME}/.Main](BLAST)#42"
PIXEL_GPU = "/sys/class/misc/mali0/device"
BATTERY = "/sys/class/power_supply/battery"


def real(name):
    return shared(f"corpus/samples/{name}.txt").read_text(encoding="utf-8")


def zones(*named):
    files = {}
    for number, (label, temp) in enumerate(named):
        folder = f"/sys/class/thermal/thermal_zone{number}"
        files |= {f"{folder}/type": label, f"{folder}/temp": temp}
    return files


def zone_temp(number):
    return f"/sys/class/thermal/thermal_zone{number}/temp"


def battery(**properties):
    return {f"{BATTERY}/{name}": value for name, value in properties.items()}


def write_snapshot(folder, files):
    for path, content in files.items():
        file = folder / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else f"{content}\n".encode())
    return folder


def _answer(content, *arguments):
    content = content(*arguments) if callable(content) else content
    if isinstance(content, Exception):
        raise content
    return content


class _File(Node):
    def __init__(self, phone, path):
        self.phone, self.path = phone, path

    def read(self):
        self.phone.attempt(self.path, self.path in self.phone.files)
        content = _answer(self.phone.files[self.path])
        return content if isinstance(content, bytes) else f"{content}\n".encode()


class Phone(Device):
    """A file or a command's output is a value, an exception to raise, or a function that gives either."""

    kind = "simulated"

    def __init__(self, files=(), commands=(), denied=()):
        self.files, self.commands, self.denied = dict(files), dict(commands), set(denied)
        self.now_s = 1000.0
        self.refusals = []
        self.spawns = []

    def attempt(self, path, exists):
        if path in self.denied:
            self.refusals.append(path)
            raise PermissionError(errno.EACCES, "Permission denied", path)
        if not exists:
            raise FileNotFoundError(errno.ENOENT, "No such file or directory", path)

    def open(self, path):
        self.attempt(path, path in self.files)
        return _File(self, path)

    def listdir(self, path):
        names = {each[len(path) + 1 :].split("/")[0] for each in list(self.files) if each.startswith(path + "/")}
        self.attempt(path, names)
        return list(names)

    def run(self, argv, timeout_s):
        line = " ".join(argv)
        known = [command for command in self.commands if line.startswith(command)]
        self.attempt(argv[0], known)
        self.spawns.append((self.now_s, line))
        return _answer(self.commands[max(known, key=len)], argv)

    def clocks(self):
        return Clocks(*[round(self.now_s * 1e9)] * 4)

    def sampler(self, threaded=False, **options):
        return Sampler(self, SampleOptions(**options), threaded=threaded)

    def sample(self, **options):
        return self.sampler(**options).read(self.clocks())

    def record(self, sampler, seconds, hz=1):
        readings = []
        for _ in range(round(seconds * hz)):
            self.now_s += 1 / hz
            readings.append(sampler.read(self.clocks()))
        return readings


class SurfaceFlinger:
    """Draws one layer at `fps`, and answers in the forms of AOSP's FrameTracker and TimeStats."""

    def __init__(self, phone, fps=60, refresh_hz=60, counting=False, has_timestats=True, ring=127):
        self.phone, self.fps, self.refresh_hz, self.ring = phone, fps, refresh_hz, ring
        self.layer, self.game_mode = GAME_LAYER, "Standard"
        self.counting = counting
        self.frames_ns = [round((phone.now_s - 5) * 1e9)]
        self.counts = {self.layer: 500} if counting else None
        self.histogram = Counter()
        #: How many entries each dump of the counts had to format.
        self.formatted = []
        self._idle_until_ns = 0
        phone.commands["dumpsys SurfaceFlinger"] = self._dump if has_timestats else self._dump_before_android_9

    def draw(self):
        now_ns = round(self.phone.now_s * 1e9)
        if not self.fps:
            self._idle_until_ns = now_ns
        while self.fps and (at_ns := max(self.frames_ns[-1], self._idle_until_ns) + round(1e9 / self.fps)) <= now_ns:
            if self.counting:
                self.counts[self.layer] = self.counts.get(self.layer, 0) + 1
                self.histogram[min(1000, (at_ns - self.frames_ns[-1]) // 10**6)] += 1
            self.frames_ns.append(at_ns)

    def set_fps(self, fps):
        self.draw()
        self.fps = fps

    def frames_after(self, at_s):
        return self.frames_ns[bisect_right(self.frames_ns, round(at_s * 1e9)) :]

    def _dump_before_android_9(self, argv):
        return "Build configuration: [sf]\n" if "--timestats" in argv else self._dump(argv)

    def _dump(self, argv):
        self.draw()
        if "--list" in argv:
            return f"StatusBar#1\ncom.android.systemui.ImageWallpaper#2\n{GAME}/.Main#40\n{self.layer}\n"
        if "--latency" in argv:
            rows = self.frames_ns[-self.ring :] if argv[-1] == self.layer else []
            return f"{round(1e9 / self.refresh_hz)}\n" + "".join(f"{at}\t{at}\t{at}\n" for at in rows)
        self.counting &= "-disable" not in argv
        most = int(argv[argv.index("-maxlayers") + 1]) if "-maxlayers" in argv else None
        output = self._timestats(most) if "-dump" in argv and self.counts is not None else ""
        if "-clear" in argv:
            self.counts, self.histogram = {} if self.counting else None, Counter()
        if "-enable" in argv:
            self.counting, self.counts = True, self.counts or {}
        return output

    def _timestats(self, most):
        busiest = Counter(self.counts).most_common(most)
        self.formatted.append(len(busiest))
        buckets = " ".join(f"{ms}ms={count}" for ms, count in sorted(self.histogram.items()))
        return f"SurfaceFlinger TimeStats:\ntotalFrames = {sum(self.counts.values())}\n" + "".join(
            f"layerName = {name}\ngameMode = {self.game_mode}\ntotalFrames = {count}\n"
            f"present2present histogram is as below:\n{buckets if name == self.layer else ''}\n"
            for name, count in busiest
        )


def process(phone, pid, name=GAME, cpuset="top-app"):
    return {
        f"/proc/{pid}/cmdline": f"{name}\0\0",
        f"/proc/{pid}/stat": lambda: f"{pid} (a) b) S " + "0 " * 10 + f"{round(phone.now_s * 150)} 0 0 0",
        f"/proc/{pid}/status": "Name:\tgame\nVmRSS:\t  512000 kB",
        f"/proc/{pid}/cgroup": f"4:memory:/\n3:cpuset:/{cpuset}\n",
    }


def thermal_dump(skin_c, name="SKIN", status=0):
    return (
        f"Thermal Status: {status}\nHAL Ready: true\nCurrent temperatures from HAL:\n"
        f"\tTemperature{{mValue={skin_c}, mType=3, mName={name}, mStatus=0}}\n"
        "Temperature static thresholds from HAL:\n"
        f"\tTemperatureThreshold{{mType=3, mName={name}, "
        "mHotThrottlingThresholds=[NaN, 39.0, 41.0, 43.0, NaN, NaN, NaN]}\n"
    )


def locked_down_phone():
    """Every file is closed, so everything costs a command."""
    phone = Phone(
        commands={
            "getprop": "[ro.product.model]: [Test phone]\n[ro.serialno]: [R58M12ABCDE]\n[net.hostname]: [anna]\n",
            "dumpsys thermalservice": thermal_dump(35.0),
            "dumpsys battery": "  AC powered: false\n  status: 3\n  level: 80\n  voltage: 4000\n  temperature: 300\n",
            "cmd battery get": "-750000\n",
            "dumpsys display": "  Display State=ON\n  Display Brightness=0.5\n  uniqueId=local:4619827259835644672\n",
            "dumpsys power": "  mSettingBatterySaverEnabled=false\n  PARTIAL_WAKE_LOCK 'sync/anna@example.com'\n",
            "dumpsys activity": f"  topResumedActivity=ActivityRecord{{1a u0 {GAME}/.Main t1}}\n  dat=anna\n",
            "dumpsys gpu": lambda _: (
                "gpu_id uid total_active_duration_ns total_inactive_duration_ns\n"
                f"0 10208 {round(phone.now_s * 0.4e9)} 5\n[errors:2]0 1000 {round(phone.now_s * 0.1e9)} 5\n"
            ),
        },
        denied=("/sys/class/thermal", "/sys/class/power_supply", "/sys/class/kgsl/kgsl-3d0/gpubusy"),
    )
    phone.display = SurfaceFlinger(phone)
    return phone


def pixel_phone(**display):
    """The usual phone, with a game in front. Its shell sees a GPU clock, but no cap, top clock, load or zones."""
    phone = locked_down_phone()
    del phone.commands["dumpsys gpu"]
    phone.display = SurfaceFlinger(phone, **display)
    phone.files = battery(status="Discharging", capacity=80, voltage_now=3_900_000, current_now=-750_000, temp=300)
    phone.files |= process(phone, 300) | {f"{PIXEL_GPU}/cur_freq": lambda: 649_000 if phone.display.fps else 150_000}
    closed = ("utilization", "clock_info", "scaling_max_freq", "available_frequencies", "dvfs_table", "max_freq")
    phone.denied = {"/sys/class/thermal", "/sys/class/devfreq", *(f"{PIXEL_GPU}/{name}" for name in closed)}
    return phone
