"""How a device throttles, in a sentence."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.sources.facts import Facts, Policy

_LEARNS = "The agent learns how it throttles from its runs."


def how_it_throttles(facts: Facts) -> str:
    policy = facts.get("policy")
    if policy is None:
        unknown = facts.get("policy_note", "This device publishes no thermal policy that the agent can read.")
        return f"{unknown} {_LEARNS}"
    if policy["kind"] == "thermal-engine":
        return (
            f"As a hint only: this phone's files first name the CPU or GPU at {policy['first_cap_c']:g} °C on"
            f" {policy['sensor']}, but do not say which of their modes is in force. {_LEARNS}"
        )
    return _pixel(policy) if policy["kind"] == "pixel" else _trips(policy, facts)


def _pixel(policy: Policy) -> str:
    firsts = {"CPU": policy.get("first_cpu_cap_c"), "GPU": policy.get("first_gpu_cap_c")}
    caps = [f"the {name} from {at_c:g} °C" for name, at_c in firsts.items() if at_c is not None]
    if firsts["CPU"] == firsts["GPU"]:
        caps = [f"the CPU and the GPU from {policy['first_cap_c']:g} °C"]
    text = f"By its published policy, this phone may cap {' and '.join(caps)} of skin temperature"
    if budget := policy.get("budget"):
        first, (most, least) = budget[0], budget[-2:]
        text += (
            f", and cuts the chip's power from {first['w']:.1f} W at {first['c']:g} °C to between {least['w']:.1f} and"
            f" {most['w']:.1f} W at {least['c']:g} °C, where it holds the skin"
        )
    return f"{text}."


def _trips(policy: Policy, facts: Facts) -> str:
    first_c, target_c = policy["first_cap_c"], policy["target_c"]
    text = f"By its trip points, this device may cut clocks once {policy['sensor']} reaches {first_c:g} °C"
    text += f", and holds it at {target_c:g} °C." if target_c > first_c else "."
    if points := facts.get("gpu_volts"):
        low, high = points[0], points[-1]
        text += f" Its GPU takes {low['v']:g} V at {low['mhz']:.0f} MHz and {high['v']:g} V at {high['mhz']:.0f} MHz."
    return text
